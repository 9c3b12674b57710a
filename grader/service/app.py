"""The web application: the gate, then the API and the pages."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from grader.errors import UserError
from grader.report.escaping import visible
from grader.service import api, pages
from grader.service.gate import Gate, queue_full, refusal
from grader.service.marking import Conflict
from grader.service.queue import Queue, QueueFull
from grader.service.records import Busy, Records


def make_app(records: Records, max_bytes: int) -> FastAPI:
    # FastAPI's own documentation pages would load their scripts from another site.
    app = FastAPI(title="qgrade", version=version("qgrade"), docs_url=None, redoc_url=None)
    app.state.records, app.state.claims = records, {}
    app.add_middleware(Gate, token=records.token, max_bytes=max_bytes, full=lambda: records.is_full)
    if isinstance(records, Queue):
        app.include_router(api.grading)
    app.include_router(api.router)
    app.include_router(pages.router)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(UserError)
    async def bad_input(request: Request, error: UserError) -> Response:
        return refusal(422, visible(str(error)))

    @app.exception_handler(RequestValidationError)
    async def bad_request(request: Request, error: RequestValidationError) -> Response:
        problems = (f"{'.'.join(map(str, e['loc'][1:]))}: {e['msg']}" for e in error.errors())
        return refusal(422, visible("\n".join(problems)))

    @app.exception_handler(QueueFull)
    async def full(request: Request, error: QueueFull) -> Response:
        return queue_full()

    @app.exception_handler(Conflict)
    async def conflict(request: Request, error: Conflict) -> Response:
        detail = f"Nothing was saved: someone else has changed {', '.join(error.now)} meanwhile."
        return JSONResponse({"detail": detail, "now": error.now}, 409)

    @app.exception_handler(Busy)
    async def not_now(request: Request, error: Busy) -> Response:
        return refusal(409, str(error))

    @app.exception_handler(OSError)
    async def disk_failed(request: Request, error: OSError) -> Response:
        advice = "What you entered is still in the form. Save again once that is fixed."
        return refusal(507, f"The server could not write to its disk: {error.strerror}. {advice}")

    return app
