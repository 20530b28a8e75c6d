"""What we read of the `ngc` program's answers. It leaves out each field that is empty."""

from msgspec import Struct


class Reply(Struct, frozen=True, rename="camel"):
    pass


class WorkspaceInfo(Reply, frozen=True):
    ace_name: str


class Instance(Reply, frozen=True):
    name: str
    type: str = ""


class Ace(Reply, frozen=True):
    instances: tuple[Instance, ...] = ()
    max_runtime_seconds: float = 0


class Pair(Reply, frozen=True):
    key: str


class Secret(Reply, frozen=True):
    name: str
    kv: tuple[Pair, ...] = ()
    enabled: bool = True


class Secrets(Reply, frozen=True):
    secrets: tuple[Secret, ...] = ()


class LabelValues(Reply, frozen=True):
    values: tuple[str, ...] = ()


class Labels(Reply, frozen=True):
    user_labels: LabelValues = LabelValues()


class Definition(Reply, frozen=True):
    labels: Labels = Labels()


class Status(Reply, frozen=True):
    status: str = ""
    status_details: str = ""


class NgcJob(Reply, frozen=True):
    id: int
    job_status: Status = Status()
    labels: Labels = Labels()
    job_definition: Definition = Definition()

    @property
    def user_labels(self) -> tuple[str, ...]:
        return self.labels.user_labels.values + self.job_definition.labels.user_labels.values


class OneJob(Reply, frozen=True):
    job: NgcJob
