# mypy: ignore-errors
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Error(_message.Message):
    __slots__ = ("kind", "message")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[Error.Kind]
        KIND_INPUT: _ClassVar[Error.Kind]
        KIND_ACTION: _ClassVar[Error.Kind]
        KIND_NO_EPISODE: _ClassVar[Error.Kind]
        KIND_NO_UNDO: _ClassVar[Error.Kind]
        KIND_UNKNOWN_ENVIRONMENT: _ClassVar[Error.Kind]
        KIND_UNKNOWN_TASK: _ClassVar[Error.Kind]
        KIND_UNKNOWN_SPACE: _ClassVar[Error.Kind]
        KIND_SESSION_CLOSED: _ClassVar[Error.Kind]
        KIND_SESSION_EXPIRED: _ClassVar[Error.Kind]
        KIND_SESSION_UNKNOWN: _ClassVar[Error.Kind]
        KIND_LIMIT: _ClassVar[Error.Kind]
        KIND_DENIED: _ClassVar[Error.Kind]
        KIND_UNAUTHENTICATED: _ClassVar[Error.Kind]
        KIND_UNSUPPORTED: _ClassVar[Error.Kind]
        KIND_TOOL: _ClassVar[Error.Kind]
        KIND_INTERNAL: _ClassVar[Error.Kind]
        KIND_CANCELED: _ClassVar[Error.Kind]
        KIND_OPTION: _ClassVar[Error.Kind]
    KIND_UNSPECIFIED: Error.Kind
    KIND_INPUT: Error.Kind
    KIND_ACTION: Error.Kind
    KIND_NO_EPISODE: Error.Kind
    KIND_NO_UNDO: Error.Kind
    KIND_UNKNOWN_ENVIRONMENT: Error.Kind
    KIND_UNKNOWN_TASK: Error.Kind
    KIND_UNKNOWN_SPACE: Error.Kind
    KIND_SESSION_CLOSED: Error.Kind
    KIND_SESSION_EXPIRED: Error.Kind
    KIND_SESSION_UNKNOWN: Error.Kind
    KIND_LIMIT: Error.Kind
    KIND_DENIED: Error.Kind
    KIND_UNAUTHENTICATED: Error.Kind
    KIND_UNSUPPORTED: Error.Kind
    KIND_TOOL: Error.Kind
    KIND_INTERNAL: Error.Kind
    KIND_CANCELED: Error.Kind
    KIND_OPTION: Error.Kind
    KIND_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    kind: Error.Kind
    message: str
    def __init__(self, kind: _Optional[_Union[Error.Kind, str]] = ..., message: _Optional[str] = ...) -> None: ...

class Space(_message.Message):
    __slots__ = ("name", "help", "kind", "n", "locations", "shape", "low", "high", "labels", "fields", "graph")
    NAME_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    name: str
    help: str
    kind: str
    n: int
    locations: int
    shape: _containers.RepeatedScalarFieldContainer[int]
    low: _containers.RepeatedScalarFieldContainer[float]
    high: _containers.RepeatedScalarFieldContainer[float]
    labels: _containers.RepeatedScalarFieldContainer[str]
    fields: _containers.RepeatedCompositeFieldContainer[Space]
    graph: GraphSpace
    def __init__(self, name: _Optional[str] = ..., help: _Optional[str] = ..., kind: _Optional[str] = ..., n: _Optional[int] = ..., locations: _Optional[int] = ..., shape: _Optional[_Iterable[int]] = ..., low: _Optional[_Iterable[float]] = ..., high: _Optional[_Iterable[float]] = ..., labels: _Optional[_Iterable[str]] = ..., fields: _Optional[_Iterable[_Union[Space, _Mapping]]] = ..., graph: _Optional[_Union[GraphSpace, _Mapping]] = ...) -> None: ...

class GraphSpace(_message.Message):
    __slots__ = ("node_types", "node_features", "edge_types", "edge_features", "globals")
    NODE_TYPES_FIELD_NUMBER: _ClassVar[int]
    NODE_FEATURES_FIELD_NUMBER: _ClassVar[int]
    EDGE_TYPES_FIELD_NUMBER: _ClassVar[int]
    EDGE_FEATURES_FIELD_NUMBER: _ClassVar[int]
    GLOBALS_FIELD_NUMBER: _ClassVar[int]
    node_types: _containers.RepeatedScalarFieldContainer[str]
    node_features: _containers.RepeatedScalarFieldContainer[str]
    edge_types: _containers.RepeatedScalarFieldContainer[str]
    edge_features: _containers.RepeatedScalarFieldContainer[str]
    globals: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, node_types: _Optional[_Iterable[str]] = ..., node_features: _Optional[_Iterable[str]] = ..., edge_types: _Optional[_Iterable[str]] = ..., edge_features: _Optional[_Iterable[str]] = ..., globals: _Optional[_Iterable[str]] = ...) -> None: ...

class Reward(_message.Message):
    __slots__ = ("name", "help")
    NAME_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    name: str
    help: str
    def __init__(self, name: _Optional[str] = ..., help: _Optional[str] = ...) -> None: ...

class Spec(_message.Message):
    __slots__ = ("action", "observation", "reward", "observations", "rewards", "deterministic", "forkable")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    DETERMINISTIC_FIELD_NUMBER: _ClassVar[int]
    FORKABLE_FIELD_NUMBER: _ClassVar[int]
    action: Space
    observation: Space
    reward: Reward
    observations: _containers.RepeatedCompositeFieldContainer[Space]
    rewards: _containers.RepeatedCompositeFieldContainer[Reward]
    deterministic: bool
    forkable: bool
    def __init__(self, action: _Optional[_Union[Space, _Mapping]] = ..., observation: _Optional[_Union[Space, _Mapping]] = ..., reward: _Optional[_Union[Reward, _Mapping]] = ..., observations: _Optional[_Iterable[_Union[Space, _Mapping]]] = ..., rewards: _Optional[_Iterable[_Union[Reward, _Mapping]]] = ..., deterministic: bool = ..., forkable: bool = ...) -> None: ...

class Observation(_message.Message):
    __slots__ = ("scalar", "floats", "ints", "data", "text", "fields", "graph")
    SCALAR_FIELD_NUMBER: _ClassVar[int]
    FLOATS_FIELD_NUMBER: _ClassVar[int]
    INTS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    scalar: float
    floats: bytes
    ints: bytes
    data: bytes
    text: str
    fields: _containers.RepeatedCompositeFieldContainer[Observation]
    graph: Graph
    def __init__(self, scalar: _Optional[float] = ..., floats: _Optional[bytes] = ..., ints: _Optional[bytes] = ..., data: _Optional[bytes] = ..., text: _Optional[str] = ..., fields: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ..., graph: _Optional[_Union[Graph, _Mapping]] = ...) -> None: ...

class Graph(_message.Message):
    __slots__ = ("node_types", "node_features", "node_text", "edge_index", "edge_types", "edge_features", "globals", "site_actions", "site_offsets", "site_nodes", "site_moves")
    NODE_TYPES_FIELD_NUMBER: _ClassVar[int]
    NODE_FEATURES_FIELD_NUMBER: _ClassVar[int]
    NODE_TEXT_FIELD_NUMBER: _ClassVar[int]
    EDGE_INDEX_FIELD_NUMBER: _ClassVar[int]
    EDGE_TYPES_FIELD_NUMBER: _ClassVar[int]
    EDGE_FEATURES_FIELD_NUMBER: _ClassVar[int]
    GLOBALS_FIELD_NUMBER: _ClassVar[int]
    SITE_ACTIONS_FIELD_NUMBER: _ClassVar[int]
    SITE_OFFSETS_FIELD_NUMBER: _ClassVar[int]
    SITE_NODES_FIELD_NUMBER: _ClassVar[int]
    SITE_MOVES_FIELD_NUMBER: _ClassVar[int]
    node_types: bytes
    node_features: bytes
    node_text: _containers.RepeatedScalarFieldContainer[str]
    edge_index: bytes
    edge_types: bytes
    edge_features: bytes
    globals: bytes
    site_actions: bytes
    site_offsets: bytes
    site_nodes: bytes
    site_moves: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, node_types: _Optional[bytes] = ..., node_features: _Optional[bytes] = ..., node_text: _Optional[_Iterable[str]] = ..., edge_index: _Optional[bytes] = ..., edge_types: _Optional[bytes] = ..., edge_features: _Optional[bytes] = ..., globals: _Optional[bytes] = ..., site_actions: _Optional[bytes] = ..., site_offsets: _Optional[bytes] = ..., site_nodes: _Optional[bytes] = ..., site_moves: _Optional[_Iterable[str]] = ...) -> None: ...

class Mask(_message.Message):
    __slots__ = ("legal", "locations")
    LEGAL_FIELD_NUMBER: _ClassVar[int]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    legal: bytes
    locations: bytes
    def __init__(self, legal: _Optional[bytes] = ..., locations: _Optional[bytes] = ...) -> None: ...

class Action(_message.Message):
    __slots__ = ("index", "location", "floats")
    INDEX_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    FLOATS_FIELD_NUMBER: _ClassVar[int]
    index: int
    location: int
    floats: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, index: _Optional[int] = ..., location: _Optional[int] = ..., floats: _Optional[_Iterable[float]] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("version", "environments", "remote", "max_sessions", "max_message_bytes", "max_batch", "idle_seconds", "sessions")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENTS_FIELD_NUMBER: _ClassVar[int]
    REMOTE_FIELD_NUMBER: _ClassVar[int]
    MAX_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    MAX_MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_BATCH_FIELD_NUMBER: _ClassVar[int]
    IDLE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    version: str
    environments: _containers.RepeatedCompositeFieldContainer[Environment]
    remote: bool
    max_sessions: int
    max_message_bytes: int
    max_batch: int
    idle_seconds: float
    sessions: int
    def __init__(self, version: _Optional[str] = ..., environments: _Optional[_Iterable[_Union[Environment, _Mapping]]] = ..., remote: bool = ..., max_sessions: _Optional[int] = ..., max_message_bytes: _Optional[int] = ..., max_batch: _Optional[int] = ..., idle_seconds: _Optional[float] = ..., sessions: _Optional[int] = ...) -> None: ...

class Environment(_message.Message):
    __slots__ = ("name", "help", "options", "step_limit")
    class Option(_message.Message):
        __slots__ = ("name", "default_value", "help")
        NAME_FIELD_NUMBER: _ClassVar[int]
        DEFAULT_VALUE_FIELD_NUMBER: _ClassVar[int]
        HELP_FIELD_NUMBER: _ClassVar[int]
        name: str
        default_value: str
        help: str
        def __init__(self, name: _Optional[str] = ..., default_value: _Optional[str] = ..., help: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    STEP_LIMIT_FIELD_NUMBER: _ClassVar[int]
    name: str
    help: str
    options: _containers.RepeatedCompositeFieldContainer[Environment.Option]
    step_limit: int
    def __init__(self, name: _Optional[str] = ..., help: _Optional[str] = ..., options: _Optional[_Iterable[_Union[Environment.Option, _Mapping]]] = ..., step_limit: _Optional[int] = ...) -> None: ...

class OpenRequest(_message.Message):
    __slots__ = ("environment", "options", "bound", "step_limit")
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    STEP_LIMIT_FIELD_NUMBER: _ClassVar[int]
    environment: str
    options: _containers.ScalarMap[str, str]
    bound: bool
    step_limit: int
    def __init__(self, environment: _Optional[str] = ..., options: _Optional[_Mapping[str, str]] = ..., bound: bool = ..., step_limit: _Optional[int] = ...) -> None: ...

class OpenResponse(_message.Message):
    __slots__ = ("session", "spec")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    session: str
    spec: Spec
    def __init__(self, session: _Optional[str] = ..., spec: _Optional[_Union[Spec, _Mapping]] = ...) -> None: ...

class ResetRequest(_message.Message):
    __slots__ = ("session", "seed", "task", "observations", "returns")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    RETURNS_FIELD_NUMBER: _ClassVar[int]
    session: str
    seed: int
    task: str
    observations: _containers.RepeatedScalarFieldContainer[str]
    returns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, session: _Optional[str] = ..., seed: _Optional[int] = ..., task: _Optional[str] = ..., observations: _Optional[_Iterable[str]] = ..., returns: _Optional[_Iterable[str]] = ...) -> None: ...

class StepRequest(_message.Message):
    __slots__ = ("session", "actions", "observations", "returns")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    RETURNS_FIELD_NUMBER: _ClassVar[int]
    session: str
    actions: _containers.RepeatedCompositeFieldContainer[Action]
    observations: _containers.RepeatedScalarFieldContainer[str]
    returns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, session: _Optional[str] = ..., actions: _Optional[_Iterable[_Union[Action, _Mapping]]] = ..., observations: _Optional[_Iterable[str]] = ..., returns: _Optional[_Iterable[str]] = ...) -> None: ...

class UndoRequest(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: str
    def __init__(self, session: _Optional[str] = ...) -> None: ...

class StepResponse(_message.Message):
    __slots__ = ("observation", "mask", "reward", "terminated", "truncated", "task", "no_effect", "illegal", "failure", "metrics", "observations", "returns", "observe_error", "digest")
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    OBSERVATION_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    NO_EFFECT_FIELD_NUMBER: _ClassVar[int]
    ILLEGAL_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    RETURNS_FIELD_NUMBER: _ClassVar[int]
    OBSERVE_ERROR_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    observation: Observation
    mask: Mask
    reward: float
    terminated: bool
    truncated: bool
    task: str
    no_effect: bool
    illegal: bool
    failure: str
    metrics: _containers.ScalarMap[str, float]
    observations: _containers.RepeatedCompositeFieldContainer[Observation]
    returns: _containers.RepeatedScalarFieldContainer[float]
    observe_error: Error
    digest: bytes
    def __init__(self, observation: _Optional[_Union[Observation, _Mapping]] = ..., mask: _Optional[_Union[Mask, _Mapping]] = ..., reward: _Optional[float] = ..., terminated: bool = ..., truncated: bool = ..., task: _Optional[str] = ..., no_effect: bool = ..., illegal: bool = ..., failure: _Optional[str] = ..., metrics: _Optional[_Mapping[str, float]] = ..., observations: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ..., returns: _Optional[_Iterable[float]] = ..., observe_error: _Optional[_Union[Error, _Mapping]] = ..., digest: _Optional[bytes] = ...) -> None: ...

class BatchRequest(_message.Message):
    __slots__ = ("calls",)
    class Call(_message.Message):
        __slots__ = ("reset", "step")
        RESET_FIELD_NUMBER: _ClassVar[int]
        STEP_FIELD_NUMBER: _ClassVar[int]
        reset: ResetRequest
        step: StepRequest
        def __init__(self, reset: _Optional[_Union[ResetRequest, _Mapping]] = ..., step: _Optional[_Union[StepRequest, _Mapping]] = ...) -> None: ...
    CALLS_FIELD_NUMBER: _ClassVar[int]
    calls: _containers.RepeatedCompositeFieldContainer[BatchRequest.Call]
    def __init__(self, calls: _Optional[_Iterable[_Union[BatchRequest.Call, _Mapping]]] = ...) -> None: ...

class BatchResponse(_message.Message):
    __slots__ = ("results",)
    class Result(_message.Message):
        __slots__ = ("step", "error")
        STEP_FIELD_NUMBER: _ClassVar[int]
        ERROR_FIELD_NUMBER: _ClassVar[int]
        step: StepResponse
        error: Error
        def __init__(self, step: _Optional[_Union[StepResponse, _Mapping]] = ..., error: _Optional[_Union[Error, _Mapping]] = ...) -> None: ...
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[BatchResponse.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[BatchResponse.Result, _Mapping]]] = ...) -> None: ...

class ForkRequest(_message.Message):
    __slots__ = ("session", "bound")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    session: str
    bound: bool
    def __init__(self, session: _Optional[str] = ..., bound: bool = ...) -> None: ...

class ForkResponse(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: str
    def __init__(self, session: _Optional[str] = ...) -> None: ...

class ObserveRequest(_message.Message):
    __slots__ = ("session", "observations", "returns")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    RETURNS_FIELD_NUMBER: _ClassVar[int]
    session: str
    observations: _containers.RepeatedScalarFieldContainer[str]
    returns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, session: _Optional[str] = ..., observations: _Optional[_Iterable[str]] = ..., returns: _Optional[_Iterable[str]] = ...) -> None: ...

class ObserveResponse(_message.Message):
    __slots__ = ("observations", "returns")
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    RETURNS_FIELD_NUMBER: _ClassVar[int]
    observations: _containers.RepeatedCompositeFieldContainer[Observation]
    returns: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, observations: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ..., returns: _Optional[_Iterable[float]] = ...) -> None: ...

class CloseRequest(_message.Message):
    __slots__ = ("sessions",)
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, sessions: _Optional[_Iterable[str]] = ...) -> None: ...

class CloseResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LoadPolicyRequest(_message.Message):
    __slots__ = ("path", "data", "observation", "action", "onnx_actions", "bound", "task")
    PATH_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    ONNX_ACTIONS_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    path: str
    data: bytes
    observation: Space
    action: Space
    onnx_actions: str
    bound: bool
    task: str
    def __init__(self, path: _Optional[str] = ..., data: _Optional[bytes] = ..., observation: _Optional[_Union[Space, _Mapping]] = ..., action: _Optional[_Union[Space, _Mapping]] = ..., onnx_actions: _Optional[str] = ..., bound: bool = ..., task: _Optional[str] = ...) -> None: ...

class LoadPolicyResponse(_message.Message):
    __slots__ = ("policy", "observation", "action", "scores", "samples", "unknown", "algorithm", "environment", "options", "settings", "steps", "tasks")
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class SettingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    POLICY_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    TASKS_FIELD_NUMBER: _ClassVar[int]
    policy: str
    observation: Space
    action: Space
    scores: str
    samples: bool
    unknown: _containers.RepeatedScalarFieldContainer[str]
    algorithm: str
    environment: str
    options: _containers.ScalarMap[str, str]
    settings: _containers.ScalarMap[str, str]
    steps: int
    tasks: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, policy: _Optional[str] = ..., observation: _Optional[_Union[Space, _Mapping]] = ..., action: _Optional[_Union[Space, _Mapping]] = ..., scores: _Optional[str] = ..., samples: bool = ..., unknown: _Optional[_Iterable[str]] = ..., algorithm: _Optional[str] = ..., environment: _Optional[str] = ..., options: _Optional[_Mapping[str, str]] = ..., settings: _Optional[_Mapping[str, str]] = ..., steps: _Optional[int] = ..., tasks: _Optional[_Iterable[str]] = ...) -> None: ...

class PredictRequest(_message.Message):
    __slots__ = ("policy", "observations", "rows", "masks", "sample", "seed", "scores", "actions", "task")
    POLICY_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    policy: str
    observations: _containers.RepeatedCompositeFieldContainer[Observation]
    rows: int
    masks: Mask
    sample: bool
    seed: int
    scores: bool
    actions: bytes
    task: str
    def __init__(self, policy: _Optional[str] = ..., observations: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ..., rows: _Optional[int] = ..., masks: _Optional[_Union[Mask, _Mapping]] = ..., sample: bool = ..., seed: _Optional[int] = ..., scores: bool = ..., actions: _Optional[bytes] = ..., task: _Optional[str] = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ("indices", "locations", "floats", "scores")
    INDICES_FIELD_NUMBER: _ClassVar[int]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    FLOATS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    indices: bytes
    locations: bytes
    floats: bytes
    scores: bytes
    def __init__(self, indices: _Optional[bytes] = ..., locations: _Optional[bytes] = ..., floats: _Optional[bytes] = ..., scores: _Optional[bytes] = ...) -> None: ...

class GetCompilerRequest(_message.Message):
    __slots__ = ("clang",)
    CLANG_FIELD_NUMBER: _ClassVar[int]
    clang: str
    def __init__(self, clang: _Optional[str] = ...) -> None: ...

class GetCompilerResponse(_message.Message):
    __slots__ = ("path", "version", "triple", "no_ops")
    class NoOpsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    PATH_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    TRIPLE_FIELD_NUMBER: _ClassVar[int]
    NO_OPS_FIELD_NUMBER: _ClassVar[int]
    path: str
    version: str
    triple: str
    no_ops: _containers.ScalarMap[str, str]
    def __init__(self, path: _Optional[str] = ..., version: _Optional[str] = ..., triple: _Optional[str] = ..., no_ops: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Dataset(_message.Message):
    __slots__ = ("name", "kind", "description", "license", "size", "installed")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    LICENSE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    INSTALLED_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: str
    description: str
    license: str
    size: int
    installed: bool
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[str] = ..., description: _Optional[str] = ..., license: _Optional[str] = ..., size: _Optional[int] = ..., installed: bool = ...) -> None: ...

class ListDatasetsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListDatasetsResponse(_message.Message):
    __slots__ = ("datasets",)
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    datasets: _containers.RepeatedCompositeFieldContainer[Dataset]
    def __init__(self, datasets: _Optional[_Iterable[_Union[Dataset, _Mapping]]] = ...) -> None: ...

class ListProgramsRequest(_message.Message):
    __slots__ = ("dataset", "offset", "limit")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    offset: int
    limit: int
    def __init__(self, dataset: _Optional[str] = ..., offset: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class ListProgramsResponse(_message.Message):
    __slots__ = ("programs", "total")
    PROGRAMS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    programs: _containers.RepeatedScalarFieldContainer[str]
    total: int
    def __init__(self, programs: _Optional[_Iterable[str]] = ..., total: _Optional[int] = ...) -> None: ...

class InstallDatasetRequest(_message.Message):
    __slots__ = ("dataset",)
    DATASET_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    def __init__(self, dataset: _Optional[str] = ...) -> None: ...

class InstallDatasetResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RemoveDatasetRequest(_message.Message):
    __slots__ = ("dataset",)
    DATASET_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    def __init__(self, dataset: _Optional[str] = ...) -> None: ...

class RemoveDatasetResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetProgramRequest(_message.Message):
    __slots__ = ("task", "flags", "bitcode", "clang")
    TASK_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    BITCODE_FIELD_NUMBER: _ClassVar[int]
    CLANG_FIELD_NUMBER: _ClassVar[int]
    task: str
    flags: _containers.RepeatedScalarFieldContainer[str]
    bitcode: bool
    clang: str
    def __init__(self, task: _Optional[str] = ..., flags: _Optional[_Iterable[str]] = ..., bitcode: bool = ..., clang: _Optional[str] = ...) -> None: ...

class GetProgramResponse(_message.Message):
    __slots__ = ("task", "runnable", "bitcode")
    TASK_FIELD_NUMBER: _ClassVar[int]
    RUNNABLE_FIELD_NUMBER: _ClassVar[int]
    BITCODE_FIELD_NUMBER: _ClassVar[int]
    task: str
    runnable: bool
    bitcode: bytes
    def __init__(self, task: _Optional[str] = ..., runnable: bool = ..., bitcode: _Optional[bytes] = ...) -> None: ...

class PutProgramRequest(_message.Message):
    __slots__ = ("name", "data")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    name: str
    data: bytes
    def __init__(self, name: _Optional[str] = ..., data: _Optional[bytes] = ...) -> None: ...

class PutProgramResponse(_message.Message):
    __slots__ = ("task",)
    TASK_FIELD_NUMBER: _ClassVar[int]
    task: str
    def __init__(self, task: _Optional[str] = ...) -> None: ...

class ValidateRequest(_message.Message):
    __slots__ = ("session", "benchmark", "commandline", "reward")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    BENCHMARK_FIELD_NUMBER: _ClassVar[int]
    COMMANDLINE_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    session: str
    benchmark: str
    commandline: str
    reward: float
    def __init__(self, session: _Optional[str] = ..., benchmark: _Optional[str] = ..., commandline: _Optional[str] = ..., reward: _Optional[float] = ...) -> None: ...

class ValidateResponse(_message.Message):
    __slots__ = ("reward_checked", "behaviour_checked", "replay_error", "reward_error", "behaviour_error")
    REWARD_CHECKED_FIELD_NUMBER: _ClassVar[int]
    BEHAVIOUR_CHECKED_FIELD_NUMBER: _ClassVar[int]
    REPLAY_ERROR_FIELD_NUMBER: _ClassVar[int]
    REWARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    BEHAVIOUR_ERROR_FIELD_NUMBER: _ClassVar[int]
    reward_checked: bool
    behaviour_checked: bool
    replay_error: str
    reward_error: str
    behaviour_error: str
    def __init__(self, reward_checked: bool = ..., behaviour_checked: bool = ..., replay_error: _Optional[str] = ..., reward_error: _Optional[str] = ..., behaviour_error: _Optional[str] = ...) -> None: ...
