//! The trace store of 8.0.1, with its defects.

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::{Value, json};

use super::detail;
use super::recording::{Span, Trace};
use crate::fortisoar::call::{Answer, Call, Object, Outcome, merged, text};
use crate::fortisoar::{State, ids};

pub fn serve(state: &mut State, call: &Call, path: &[&str]) -> Outcome {
    if (call.method, path) == ("DELETE", &["delete"]) {
        return purge(state, &call.object()?);
    }
    if call.method != "GET" {
        return Err(Answer::denied());
    }
    let store = Store(&state.fortiai.traces);
    let depth = call.number("depth", 3)?;
    let view = |joined| View { io: call.param("io").unwrap_or("summary"), joined };
    let body = match path {
        [""] => store.list(call)?,
        ["health"] => json!({"status": "ok"}),
        ["tokens", "session", session] => {
            tokens(store.0.iter().filter(|trace| trace.session.as_deref() == Some(session)))
        }
        ["tokens", id] => tokens(store.family(store.trace(id)?)),
        ["spans", id] => store.span(id).map(|(trace, position)| whole(trace, &trace.spans[position]))?,
        ["spans", id, "children"] => {
            let (trace, position) = store.span(id)?;
            json!({"children": view(Vec::new()).node(trace, position, 1, trace.root().start)["children"]})
        }
        ["spans", id, "tree"] => match store.span(id)? {
            (trace, 0) => json!({"root": view(Vec::new()).tree(trace, depth)}),
            _ => return Err(detail(404, "Span not found")),
        },
        ["spans", _, "lineage"] => return Err(detail(500, "Internal Server Error")),
        [id] => json!({"root": view(Vec::new()).tree(store.trace(id)?, depth)}),
        [id, "spans"] => {
            let trace = store.trace(id)?;
            json!({"spans": trace.spans.iter().map(|span| whole(trace, span)).collect::<Value>()})
        }
        [id, "execution-tree"] => {
            let trace = store.trace(id)?;
            let joined: Vec<&Trace> =
                store.family(trace).take(within(call, "max_traces", 25, 100)?).collect();
            let listed: Value = joined.iter().map(|trace| trace.id.as_str()).collect();
            json!({"root_trace_id": id, "traces": listed, "root": view(joined).tree(trace, depth)})
        }
        _ => return Err(Answer::denied()),
    };
    Ok(Answer::ok(body))
}

fn within(call: &Call, name: &str, default: usize, most: usize) -> Result<usize, Answer> {
    let number = call.number(name, default)?;
    (1..=most)
        .contains(&number)
        .then_some(number)
        .ok_or_else(|| detail(422, &format!("{name} is out of range")))
}

#[derive(Clone, Copy)]
struct Store<'a>(&'a [Trace]);

impl<'a> Store<'a> {
    fn trace(self, id: &str) -> Result<&'a Trace, Answer> {
        self.0.iter().find(|trace| trace.id == id).ok_or_else(|| detail(404, "Trace not found"))
    }

    fn span(self, id: &str) -> Result<(&'a Trace, usize), Answer> {
        let holder = |trace: &'a Trace| Some((trace, trace.spans.iter().position(|span| span.id == id)?));
        self.0.iter().find_map(holder).ok_or_else(|| detail(404, "Span not found"))
    }

    /// The trace, then those that it called.
    fn family(self, trace: &'a Trace) -> impl Iterator<Item = &'a Trace> {
        let called = self.0.iter().filter(|other| other.parent.as_ref() == Some(&trace.id));
        std::iter::once(trace).chain(called)
    }

    fn list(self, call: &Call) -> Result<Value, Answer> {
        if call.param("cursor").is_some() {
            return Err(detail(500, "operator does not exist: timestamp with time zone < numeric"));
        }
        let mut traces: Vec<&Trace> = self.0.iter().collect();
        traces.retain(|trace| {
            call.param("status").is_none_or(|wanted| wanted == status(trace.root()))
                && call.param("session_id").is_none_or(|wanted| trace.session.as_deref() == Some(wanted))
        });
        traces.sort_by_key(|trace| trace.root().start);
        let newest = traces.into_iter().rev().take(within(call, "limit", 50, 500)?);
        Ok(json!({"traces": newest.map(|trace| self.row(trace)).collect::<Value>()}))
    }

    fn row(self, trace: &'a Trace) -> Value {
        let root = trace.root();
        let mut counts = json!({});
        for span in &trace.spans {
            counts[span.kind] = json!(counts[span.kind].as_u64().unwrap_or(0) + 1);
        }
        json!({
            "trace_id": trace.id, "parent_trace_id": trace.parent, "root_span_id": root.id, "name": root.name,
            "status": status(root), "session_id": trace.session, "user_id": null, "start_time": iso(root.start),
            "end_time": iso(root.end), "total_tokens": tokens(self.family(trace))["total_tokens"],
            "total_cost": 0.0, "span_counts": counts, "tags": [],
        })
    }
}

struct View<'a> {
    io: &'a str,
    /// The traces that hang below the root of the one that called them.
    joined: Vec<&'a Trace>,
}

impl View<'_> {
    fn tree(&self, trace: &Trace, depth: usize) -> Value {
        self.node(trace, 0, depth, trace.root().start)
    }

    fn node(&self, trace: &Trace, position: usize, depth: usize, origin: Timestamp) -> Value {
        let span = &trace.spans[position];
        let own = (0..trace.spans.len()).filter(|child| trace.spans[*child].parent == Some(position));
        let called =
            self.joined.iter().filter(|other| position == 0 && other.parent.as_ref() == Some(&trace.id));
        let mut children: Vec<(&Trace, usize)> =
            own.map(|child| (trace, child)).chain(called.map(|other| (*other, 0))).collect();
        children.sort_by_key(|(trace, position)| trace.spans[*position].start);
        let shown = children.iter().filter(|_| depth > 0);
        let preview = |value: &Value| match self.io {
            "full" => value.clone(),
            _ => value.to_string().chars().take(60).collect::<String>().into(),
        };
        let io_preview = json!({"input": preview(&span.input), "output": preview(&span.output)});
        let node = json!({
            "start_offset_ms": span.start.duration_since(origin).as_millis() as i64,
            "io_preview": (self.io != "none").then_some(io_preview),
            "child_count": children.len(), "children_truncated": depth == 0 && !children.is_empty(),
            "children": shown.map(|(trace, child)| self.node(trace, *child, depth - 1, origin)).collect::<Value>(),
        });
        merged(outline(trace, span), node)
    }
}

fn outline(trace: &Trace, span: &Span) -> Value {
    json!({
        "span_id": span.id, "trace_id": trace.id, "parent_span_id": span.parent.map(|it| &trace.spans[it].id),
        "name": span.name, "span_type": span.kind, "status": status(span), "start_time": iso(span.start),
        "end_time": iso(span.end), "duration_ms": span.end.duration_since(span.start).as_millis() as i64,
        "error": span.error, "attributes": {},
    })
}

fn whole(trace: &Trace, span: &Span) -> Value {
    merged(outline(trace, span), json!({"input": span.input, "output": span.output}))
}

fn status(span: &Span) -> &'static str {
    if span.error.is_some() { "ERROR" } else { "OK" }
}

fn iso(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00").to_string()
}

fn tokens<'a>(traces: impl Iterator<Item = &'a Trace>) -> Value {
    let add = |[a, b, c]: [u64; 3], [x, y, z]: [u64; 3]| [a + x, b + y, c + z];
    let [input, output, calls] = traces.map(Trace::usage).fold([0; 3], add);
    json!({"input_tokens": input, "output_tokens": output, "total_tokens": input + output, "llm_calls": calls})
}

fn purge(state: &mut State, body: &Object) -> Outcome {
    let date = text(body, "date");
    let local = || date.parse::<DateTime>().and_then(|date| TimeZone::UTC.to_timestamp(date));
    let cutoff = match body.get("days").and_then(Value::as_i64) {
        Some(days) => state.clock.0.checked_sub(SignedDuration::from_hours(24 * days)),
        None => date.parse().or_else(|_| local()),
    };
    let cutoff = cutoff.map_err(|_| detail(422, "Give days or date"))?;
    state.fortiai.traces.retain(|trace| trace.root().start >= cutoff);
    Ok(Answer::ok(json!({"task_id": ids::uuid(&format!("purge {cutoff}")), "success": true})))
}
