"""A loopback model that follows a script, in the wire formats of Anthropic and OpenAI."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class Anthropic:
    path = "/v1/messages"

    @staticmethod
    def variables(url):
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "synthetic"}

    @staticmethod
    def tool_names(request):
        return {tool["name"] for tool in request["tools"] if tool["input_schema"]["type"] == "object"}

    @staticmethod
    def last_result(request):
        *_, asked, answered = request["messages"]
        [result] = answered["content"]
        assert result["tool_use_id"] == asked["content"][0]["id"]
        content = json.loads(result["content"])
        assert result["is_error"] == ("error" in content)
        return content

    @staticmethod
    def reply(turn, call_id):
        if isinstance(turn, str):
            block, reason = {"type": "text", "text": turn}, "end_turn"
        else:
            block, reason = {"type": "tool_use", "id": call_id, "name": turn[0], "input": turn[1]}, "tool_use"
        return {"type": "message", "role": "assistant", "content": [block], "stop_reason": reason}


class OpenAI:
    path = "/v1/chat/completions"

    @staticmethod
    def variables(url):
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "synthetic"}

    @staticmethod
    def tool_names(request):
        functions = (tool["function"] for tool in request["tools"] if tool["type"] == "function")
        return {function["name"] for function in functions if function["parameters"]["type"] == "object"}

    @staticmethod
    def last_result(request):
        *_, asked, answered = request["messages"]
        assert answered["tool_call_id"] == asked["tool_calls"][0]["id"]
        return json.loads(answered["content"])

    @staticmethod
    def reply(turn, call_id):
        if isinstance(turn, str):
            message, reason = {"content": turn}, "stop"
        else:
            function = {"name": turn[0], "arguments": json.dumps(turn[1])}
            message, reason = {"tool_calls": [{"id": call_id, "type": "function", "function": function}]}, "tool_calls"
        return {"choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}]}


@contextmanager
def scripted_model(provider, script):
    """`script` is a generator. It yields `(tool, arguments)` and is sent the result, or yields its final text.

    Gives the variables that point the provider's SDK at the model, and the list of requests so far.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == provider.path
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            turn = script.send(provider.last_result(request) if requests else None)
            requests.append(request)
            body = json.dumps(provider.reply(turn, f"call_{len(requests)}")).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield provider.variables(f"http://127.0.0.1:{server.server_port}"), requests
        finally:
            server.shutdown()
