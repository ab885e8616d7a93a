//! Looks for secrets that masking missed. It may guess, since it changes nothing.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::LazyLock,
};

use fortitape_tape::{Recording, format::StoredBody};
use fortitape_wire::mask::PLACEHOLDER;
use regex::Regex;

use super::{
    tape::{Take, Tape},
    texts::{self, Kind, Part, Spot},
};

/// Each has one group, the secret.
const SHAPES: [(&str, &str); 12] = [
    ("a private key", r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[A-Za-z0-9+/=\s]*)"),
    ("an AWS access key", r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("a GitHub or GitLab token", r"\b((?:gh[pousr]_|github_pat_|glpat-)[A-Za-z0-9_-]{20,})"),
    ("a Slack token", r"\b(xox[a-z]-[A-Za-z0-9-]{10,})"),
    (
        "a webhook's secret",
        r"(?:hooks\.slack\.com/services|webhook\.office\.com|discord\.com/api/webhooks)/([^\s<]{16,})",
    ),
    (
        "an API key",
        r"\b(AIza[A-Za-z0-9_-]{35}|sk-[A-Za-z0-9_-]*[A-Za-z0-9]{20}[A-Za-z0-9_-]*|[sr]k_live_[A-Za-z0-9]{16,})",
    ),
    ("a JWT", r"(eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)"),
    ("a password hash", r"(\$(?:[156y]|2[aby]|argon2i?d?)\$[A-Za-z0-9./$=,+]{16,})"),
    ("a FortiOS ciphertext", r"\bENC ([A-Za-z0-9+/=]{16,})"),
    (
        "an HTTP credential",
        r"\b(?:Basic|Bearer) ([A-Za-z0-9+/._-]*[0-9=][A-Za-z0-9+/=._-]{10,}|[A-Za-z0-9+/]{10,}=+)",
    ),
    ("a password in a URL", r"://[^/\s@:]+:([^/\s@]+)@"),
    (
        IN_TEXT,
        r#"(?i)(?:pass(?:word|wd|phrase|code)|\bpwd?|secret|\bpsk|shared key|api[ _-]?key|token|\bpin)["']?(?: is| was|\s*[:=])\s*["']?([^\s"'<&]{4,})"#,
    ),
];
const IN_TEXT: &str = "a password in free text";
/// Last words of a field's name.
const SECRET_WORDS: [&str; 12] = [
    "pass",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "pw",
    "pwd",
    "pin",
    "psk",
    "secret",
    "community",
    "otp",
];
/// These count only with a value that is no word.
const DOUBTFUL_WORDS: [&str; 9] =
    ["key", "token", "auth", "cred", "creds", "credential", "credentials", "seed", "salt"];
/// Values of such fields look random by nature.
const RANDOM_WORDS: [&str; 18] = [
    "id",
    "ids",
    "uuid",
    "hash",
    "md5",
    "sha1",
    "sha256",
    "checksum",
    "fingerprint",
    "etag",
    "revision",
    "serial",
    "certificate",
    "icon",
    "agent",
    "agents",
    "digest",
    "mkey",
];
const SETTINGS: [&str; 9] =
    ["enable", "disable", "true", "false", "null", "none", "password", "optional", "required"];
const KEY_FILES: [&str; 8] = [".key", ".p12", ".pfx", ".jks", ".kdbx", "id_rsa", "id_ed25519", ".netrc"];

pub struct Finding {
    pub what: &'static str,
    /// Too little of the value to use it.
    pub hint: String,
    /// Where it is first.
    pub place: String,
    pub occurrences: usize,
}

#[derive(Default)]
struct Scan {
    ignored: Vec<String>,
    findings: Vec<Finding>,
    /// The position of each value's finding.
    known: HashMap<String, usize>,
    /// Short values in which nothing was found, by field. Tables repeat them endlessly.
    clean: HashSet<(String, String)>,
}

/// `ignored` are names of fields whose values are known to be harmless.
pub fn scan(input: &Tape, ignored: &[String]) -> anyhow::Result<Vec<Finding>> {
    let mut scan =
        Scan { ignored: ignored.iter().map(|it| texts::plain_name(it)).collect(), ..Scan::default() };
    for (number, take) in (1..).zip(input.takes()) {
        scan.call(number, take?);
    }
    // A recorder that was stopped can leave bodies that no call uses.
    let mut used = HashSet::new();
    for number in 0..input.cassette.calls() {
        for exchange in input.cassette.call(number).map_err(|error| input.named(error))?.exchanges {
            used.extend(exchange.request.body.sha256);
            if let fortitape_tape::format::Outcome::Response(reply) = exchange.outcome {
                used.extend(reply.body.sha256);
            }
        }
    }
    input.lines_of("body", |body: StoredBody| {
        if let Some(text) = body.text.filter(|_| !body.sha256.is_some_and(|hash| used.contains(&hash))) {
            texts::visit_bytes(Part::Result, text.as_bytes(), &mut |spot, text| {
                scan.text(spot, text, || format!("a body that no call uses: {spot}"))
            });
        }
    })?;
    // A value that was found in one place may be part of the path to another.
    let secrets = aho_corasick::AhoCorasick::new(scan.known.keys().filter(|secret| secret.len() >= 8))?;
    for Finding { place, .. } in &mut scan.findings {
        let stretches =
            secrets.find_overlapping_iter(place.as_str()).map(|found| (found.range(), ())).collect();
        *place = texts::spliced(place, stretches, |_, ()| "…".to_owned()).unwrap_or_else(|| place.clone());
    }
    Ok(scan.findings)
}

impl Scan {
    fn call(&mut self, number: u32, mut take: Take) {
        let call = format!("call {number} {}", take.tool);
        let describe = |(request, ..): &(fortitape_interface::Request, _, _)| {
            format!(
                "{} {}",
                request.method,
                percent_encoding::percent_decode_str(&request.path).decode_utf8_lossy()
            )
        };
        let requests: Vec<String> = take.exchanges.iter().map(describe).collect();
        let mut has_files = false;
        for files in
            take.arguments.as_object().into_iter().flatten().filter_map(|(_, it)| it["files"].as_object())
        {
            has_files = true;
            for (name, content) in files {
                let is_archive = [".zip", ".gz", ".tgz", ".whl"].iter().any(|end| name.ends_with(end));
                let what = match KEY_FILES.iter().any(|end| name.ends_with(end)) {
                    true => "an uploaded key file",
                    false if is_archive => "an upload that cannot be examined",
                    false => continue,
                };
                self.note(what, &content.to_string(), String::new(), || format!("{call}, file {name}"));
            }
        }
        for ((request, ..), name) in take.exchanges.iter().zip(&requests) {
            // An archive that a tool made of local files holds nothing but them.
            if texts::is_opaque(&request.body) && (take.tool == Recording::HTTP || !has_files) {
                let place = || format!("{call}, request {name}");
                self.note("an upload that cannot be examined", &request.body.to_text(), String::new(), place);
            }
        }
        texts::visit(&mut take, &mut |spot, text| {
            self.text(spot, text, || {
                let part = match spot.part {
                    Part::Session => "session".to_owned(),
                    Part::Arguments => "arguments".to_owned(),
                    Part::File => "uploaded file".to_owned(),
                    Part::Result => "result".to_owned(),
                    Part::Url(at) => format!("URL of {}", requests[at]),
                    Part::Request(at) => format!("request {}", requests[at]),
                    Part::Reply(at) => format!("reply to {}", requests[at]),
                };
                format!("{call}, {part}{}{spot}", if spot.path.is_empty() { "" } else { ": " })
            })
        });
    }

    /// Gives nothing to put back.
    fn text(&mut self, spot: &Spot, text: &str, place: impl Fn() -> String) -> Option<String> {
        const LONGEST_REMEMBERED: usize = 100;
        let field = spot.field();
        let remembered = (text.len() <= LONGEST_REMEMBERED).then(|| (field.to_owned(), text.to_owned()));
        if text.len() < 4
            || remembered.as_ref().is_some_and(|it| self.clean.contains(it))
            || self.ignored.contains(&texts::plain_name(field))
        {
            return None;
        }
        let found = suspects(field, text, spot.kind);
        self.clean.extend(remembered.filter(|_| found.is_empty()));
        texts::spliced(text, found, |secret, what| {
            self.note(what, secret, hint(secret), &place);
            String::new()
        });
        None
    }

    fn note(&mut self, what: &'static str, secret: &str, hint: String, place: impl Fn() -> String) {
        let position = *self.known.entry(secret.to_owned()).or_insert(self.findings.len());
        if position == self.findings.len() {
            self.findings.push(Finding { what, hint, place: place(), occurrences: 0 });
        }
        self.findings[position].occurrences += 1;
    }
}

fn hint(secret: &str) -> String {
    let length = secret.chars().count();
    let shown: String = secret.chars().take((length / 6).min(4)).collect();
    format!("{shown}… ({length} characters)")
}

fn suspects(field: &str, text: &str, kind: Kind) -> Vec<(Range<usize>, &'static str)> {
    static ANY_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
        let shapes: Vec<String> = SHAPES.iter().map(|(_, shape)| format!("(?:{shape})")).collect();
        Regex::new(&shapes.join("|").replace(r"\b", r"(?-u:\b)")).expect("the shapes are valid")
    });
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Za-z0-9+_-]{20,}").expect("it is valid"));

    let mut found = Vec::new();
    let unmasked = PLACEHOLDER.replace_all(text, |it: &regex::Captures| "<".repeat(it[0].len()));
    for groups in ANY_SHAPE.captures_iter(&unmasked) {
        let shaped = SHAPES.iter().zip(groups.iter().skip(1)).find_map(|((what, _), it)| Some((*what, it?)));
        let counts = |(what, secret): &(&str, regex::Match)| {
            !is_stand_in(secret.as_str()) && (*what != IN_TEXT || !is_wording(secret.as_str()))
        };
        found.extend(shaped.filter(counts).map(|(what, secret)| (secret.range(), what)));
    }
    let words = words_of(field);
    let ends_in = |list: &[&str]| words.last().is_some_and(|word| list.contains(&word.as_str()));
    let is_opaque = text.len() >= 12 && !text.contains(' ') && !is_wording(text) && kind == Kind::Text;
    let is_named =
        ends_in(&SECRET_WORDS) || (ends_in(&DOUBTFUL_WORDS) && is_opaque && field != "q_origin_key");
    if is_named && !is_stand_in(&unmasked) && !SETTINGS.contains(&text.to_lowercase().as_str()) {
        found.push((0..text.len(), "a value under a suspicious name"));
    }
    let is_random_by_nature = words.iter().any(|word| RANDOM_WORDS.contains(&word.as_str()))
        || ["data:image/", "-----BEGIN CERTIFICATE", "ssh-"].iter().any(|start| text.starts_with(start));
    if !is_random_by_nature {
        let is_whole = |token: &regex::Match| token.len() == text.len() && !field.is_empty();
        let tokens = TOKEN.find_iter(&unmasked).filter(|it| looks_random(it.as_str(), is_whole(it)));
        found.extend(tokens.map(|token| (token.range(), "a random-looking value")));
    }
    found
}

/// A placeholder, a template, a variable or a row of stars.
fn is_stand_in(text: &str) -> bool {
    text.starts_with(['<', '{', '$']) && (text.ends_with(['<', '>', '}']) || text.starts_with("{{"))
        || text.chars().all(|c| matches!(c, '*' | 'x' | 'X' | '•'))
}

/// Words, a name in code or an expression, as opposed to a password.
fn is_wording(text: &str) -> bool {
    text.contains(['(', '[']) || text.chars().all(|c| c.is_alphabetic() || "_-.,;:)`".contains(c))
}

/// Hex counts only as a whole value: inside a path or a sentence it is an id or a file's hash.
fn looks_random(token: &str, is_whole: bool) -> bool {
    if token.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return is_whole && token.len() >= 32 && token.bytes().collect::<HashSet<_>>().len() >= 10;
    }
    let class = |byte: u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase(), byte.is_ascii_digit());
    token
        .split(['-', '_'])
        .filter(|run| run.len() >= 16 && !run.bytes().all(|it| it.is_ascii_hexdigit()))
        .any(|run| {
            // A word, even with a capital, keeps to one class for several letters. Random text does not.
            let changes = run.as_bytes().windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
            changes * 5 >= run.len() * 2 && run.bytes().any(|byte| byte.is_ascii_digit())
        })
}

/// `wifiKey2` is `wifi`, `key`; `sha256` stays whole.
fn words_of(field: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i:md5|sha[0-9]+)|[A-Z]?[a-z]+|[A-Z]+").expect("it is valid"));
    WORD.find_iter(field).map(|word| word.as_str().to_lowercase()).collect()
}
