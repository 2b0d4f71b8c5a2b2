"""The MCP server, over standard input and output or over HTTP."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractAsyncContextManager, closing, contextmanager
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import QueryParams
from starlette.types import Receive, Scope, Send

from memory_platform.access.tokens import Rights
from memory_platform.api.persona import Persona
from memory_platform.api.platform import Platform
from memory_platform.config import Config
from memory_platform.errors import InvalidInputError
from memory_platform.log.append import ACTING_FOR
from memory_platform.schemas import tokens
from memory_platform.schemas.limits import MAX_BODY_BYTES
from memory_platform.server.callers import Caller
from memory_platform.server.failures import Failure
from memory_platform.server.mcp_tools import INSTRUCTIONS, add_tools
from memory_platform.server.routes.parameters import refuse_unknown

_MOST_NAMES_SHOWN = 20


class OverHttp:
    """It keeps no sessions, so any server process can answer any request."""

    def __init__(self, server: MCPServer) -> None:
        server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=MAX_BODY_BYTES,
            # The guard has checked the host and the origin.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        self._manager = server.session_manager

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refuse_unknown(QueryParams(scope["query_string"]), ("persona", "user"))
        await self._manager.handle_request(scope, receive, send)


def over_http() -> OverHttp:
    return OverHttp(_server(None))


def serve_stdio(config: Config, persona: str | None, user: str | None, scope: str) -> None:
    with closing(Platform(config)) as platform:
        only = None if persona is None else [platform.persona(persona).id]
        rights = Rights.model_validate({"scope": scope, "is_auditor": False, "personas": only, "templates": []})
        _server(Caller(platform._installation, rights, "mcp"), user).run("stdio")


def _server(local: Caller | None, local_user: str | None = None) -> MCPServer:
    @contextmanager
    def using(context: Context, name: str | None, scope: tokens.Scope) -> Iterator[Persona]:
        request: Any = context.request_context.request
        caller: Caller = local or request.scope["caller"]
        chosen: Mapping[str, str | None] = {"user": local_user} if local else request.query_params
        acting = ACTING_FOR.set(caller.actor)
        try:
            caller.require(scope)
            # What the URL names is not the model's to change.
            name = chosen.get("persona") or name or _only_one(caller)
            found = caller.persona(name, chosen.get("user"), create=scope == "write")
            yield Persona(caller.installation, found.id, found.name, in_chat=True, user=found._user)
        except Exception as error:
            raise ToolError(Failure.of(error).body["error"]["message"]) from None
        finally:
            ACTING_FOR.reset(acting)

    server = MCPServer(
        "memory-platform",
        instructions=INSTRUCTIONS,
        version=version("memory-platform"),
        log_level=None,
        subscriptions=False,
    )
    add_tools(server, using)
    return server


def _only_one(caller: Caller) -> str:
    personas = caller.personas(most=_MOST_NAMES_SHOWN, of_users=False)
    if len(personas) == 1:
        return str(personas[0].id)
    if not personas:
        raise InvalidInputError("There is no persona. Create one with: memory-platform persona create NAME")
    raise InvalidInputError(f"Say which persona: {', '.join(each.name for each in personas)}.")
