"""Parses untrusted text, without running it. Standard library only.

Python's parser and compiler can take exponential time, so `grader.intake.parser` runs this file
as a script under limits. It reads one request and writes one reply, both marshalled.
"""

import ast
import marshal
import sys
import time
import warnings

Import = tuple[str, int, list[str]]  # module, level, the names taken from it
Error = tuple[str, int | None]  # message, line
OutlineFields = tuple[Error | None, set[str], set[str], list[Import], str]
_IMPORT_FUNCTIONS = {"__import__", "import_module"}


def decoded(content: bytes) -> tuple[str, Error | None]:
    """Decode a file in the encoding that it declares. Python allows bad bytes in comments."""
    import io
    import tokenize

    lenient = content.decode(errors="replace")
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(lenient.encode()).readline)
        text = content.decode(encoding, "replace").encode(errors="replace").decode()
    except (SyntaxError, LookupError, UnicodeError) as error:
        return lenient, (str(error), None)
    return text.replace("\r\n", "\n").replace("\r", "\n"), None


def read(content: bytes) -> tuple[str, OutlineFields]:
    """Return a Python file's text and outline."""
    text, error = decoded(content)
    return text, (error, set(), set(), [], text) if error else outline(text)


def outline(text: str) -> OutlineFields:
    """Return a text's syntax error, the names it defines and imports, its imports and its shape."""
    try:
        tree = _compiled(text)
    except SyntaxError as error:
        return (error.msg, error.lineno), set(), set(), [], text
    try:
        shape = ast.dump(tree)
    except (RecursionError, ValueError):
        shape = text
    return None, *_top_level_names(tree), _imports(tree), shape


def errors(texts: list[str]) -> list[Error | None]:
    """Return the syntax error of each text, if it has one."""
    found: dict[str, Error | None] = dict.fromkeys(texts)
    for text in found:
        try:
            _compiled(text)
        except SyntaxError as error:
            found[text] = error.msg, error.lineno
    return [found[text] for text in texts]


def without_outputs(notebook: bytes) -> str | None:
    """Return a notebook's JSON without outputs, keeping the last heading of each text cell."""
    import json

    def slim(fields: dict[str, object]) -> dict[str, object]:
        if "cell_type" in fields:
            fields.update(outputs=[], attachments={}, metadata={})
            if fields["cell_type"] != "code":
                source = fields.get("source", "")
                lines = "".join(map(str, source)) if isinstance(source, list) else str(source)
                headings = [line[:200] for line in lines.split("\n") if line.startswith("#")]
                fields["source"] = "".join(headings[-1:])
        fields.pop("widgets", None)
        return fields

    try:
        return json.dumps(json.loads(notebook, object_hook=slim))
    except (ValueError, RecursionError):
        return None


def _compiled(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            compile(tree, "<submission>", "exec", dont_inherit=True)
    except (RecursionError, MemoryError):
        raise SyntaxError("the code is nested too deeply") from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None
    return tree


def _imports(tree: ast.Module) -> list[Import]:
    imports: list[Import] = []
    for node in ast.walk(tree):
        match node:
            case ast.Import(aliases):
                imports += [(alias.name, 0, []) for alias in aliases]
            case ast.ImportFrom(module, aliases, level):
                imports.append((module or "", level, [alias.name for alias in aliases]))
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [ast.Constant(str(text)), *_]):
                imports += [(text, 0, [])] if name in _IMPORT_FUNCTIONS else []
    return imports


def _top_level_names(tree: ast.Module) -> tuple[set[str], set[str]]:
    """Return the names that the module defines, and those that it imports, `*` included."""
    defined, imported = set(), set()
    nodes: list[ast.AST] = [tree]
    while nodes:
        match node := nodes.pop():
            case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
                defined.add(name)
            case ast.Name(id=name, ctx=ast.Store()):
                defined.add(name)
            case ast.alias(name=name, asname=str(given)) if given != name:
                defined.add(given)
            case ast.alias(name=name):
                imported.add(name)
            case ast.AsyncFunctionDef():
                pass
            case _:
                nodes += ast.iter_child_nodes(node)
    return defined, imported


def _serve(seconds: int, memory: int) -> None:
    if sys.platform != "win32":
        import resource

        wanted = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: seconds}
        if sys.platform == "linux":
            wanted[resource.RLIMIT_AS] = memory
        for kind, limit in wanted.items():
            hard = resource.getrlimit(kind)[1]
            if hard == resource.RLIM_INFINITY or limit < hard:
                resource.setrlimit(kind, (limit, hard))
    start = time.process_time()
    job, arguments = marshal.loads(sys.stdin.buffer.read())
    try:
        reply = marshal.dumps((globals()[job](*arguments), time.process_time() - start))
    except MemoryError:
        reply = marshal.dumps((None, float("inf")))
    sys.stdout.buffer.write(reply)


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
