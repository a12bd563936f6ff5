"""The private names of redis-py's cluster clients, and what differs between its releases."""

from __future__ import annotations

import inspect
from contextlib import suppress
from typing import Any

# What a command with keys passes through: in the client, and in its parts.
ON_THE_WAY = frozenset(
    {
        *("execute_command", "_internal_execute_command", "_execute_command", "_process_result"),
        *("_resolve_command_policies", "_split_multi_shard_command", "_determine_nodes", "_initialize_due"),
        *("determine_slot", "_determine_slot", "_get_command_keys", "_slot_of_keys", "keyslot", "get_keys"),
        *("get_default_node", "get_nodes_from_slot", "_get_node_from_slot", "get_node_from_slot", "encode"),
        *("resolve", "resolve_policies", "get_retries", "get_redis_connection", "parse_response", "release"),
        *("acquire_connection", "_prepare_acquired_connection", "disconnect_if_needed", "__getattribute__"),
        *("_record_command_metric", "_emit_after_command_execution_event"),
    }
)
# A client sends DEL, EXISTS, TOUCH and UNLINK by this method, through a pipeline.
SPLITTING = "_split_command_across_slots"
ON_THE_WAY_IN_A_PIPELINE = frozenset(
    {
        *(SPLITTING, "_partition_keys_by_slot", "_execute_pipeline_by_slot", "pipeline", "execute", "reset"),
        *("pipeline_execute_command", "send_cluster_commands", "_send_cluster_commands", "append", "write"),
        *("read", "raise_first_error", "_raise_first_error", "_himport_prepare_pipeline"),
        *("_execute", "execute_pipeline"),
    }
)
PIPELINE_CLASSES = ("ClusterPipeline", "PipelineStrategy", "NodeCommands")
# Functions of the clients' modules that are on that way too.
FUNCTIONS = frozenset({"get_connection", "key_slot", "_split_by_slot"})
# The methods between a sync client's hooks and its `get_redis_connection` or its `pipeline`.
SENDING = frozenset({"_internal_execute_command", "_execute_command", "_execute_pipeline_by_slot"})

# Attributes of a client or its parts. While one of these is true, routing is more than a look at the slots.
COMPLICATIONS = frozenset(
    {"read_from_replicas", "load_balancing_strategy", "_initialize", "_refresh_requested"}
    | {"_moved_exception", "_fallback"}
)
# A command that one of these names is sent or answered in a way of its own.
TABLES = ("command_flags", "result_callbacks", "cluster_response_callbacks")
_PARTS = ("nodes_manager", "commands_parser", "encoder", "retry", "_policy_resolver")
SETTINGS = frozenset({*COMPLICATIONS, *TABLES, *_PARTS, "default_node", "commands", "encoding", "_policies"})

# Of an asyncio client's node.
IDLE_CONNECTIONS, ACQUIRING = "_free", "acquire_connection"


def parts_of(client: Any) -> list[Any]:
    parts = [getattr(client, name, None) for name in _PARTS]
    parts.append(getattr(parts[-1], "_metadata_resolver", None))
    return [part for part in parts if part is not None]


def resolver_of(client: Any) -> Any:
    """From 7.1 on, what says where a command goes and how its replies are merged."""
    return getattr(client, "_policy_resolver", None)


def merges_replies_late(client: Any) -> bool:
    """Whether a command for several shards is a plain one if its keys share a slot, as from 8.2 on."""
    return hasattr(client, "_resolve_command_policies")


def policies(resolver: Any, command: str) -> tuple[str, str]:
    """For the request and for the response. redis-py's own resolvers never wait."""
    found = resolver and resolver.resolve(command.lower())
    if inspect.iscoroutine(found):
        try:
            found.send(None)
        except StopIteration as stop:
            found = stop.value
    return (found.request_policy.name, found.response_policy.name) if found else ("DEFAULT_KEYED",) * 2


def release(node: Any, connection: Any) -> None:
    """Gives a connection back to a node of an asyncio client."""
    getattr(node, "release", node._free.append)(connection)


def overlook_next_reply(node: Any, connection: Any) -> Any:
    """From 8.2.1 on, an asyncio node drops a connection that has a reply waiting. Returns the undoing."""

    async def can_read() -> bool:
        undo()
        return False

    def undo() -> None:
        with suppress(KeyError):
            if vars(connection)["can_read"] is can_read:
                del connection.can_read

    if hasattr(node, "_prepare_acquired_connection"):
        connection.can_read = can_read
    return undo
