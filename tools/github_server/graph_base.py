"""What all GraphQL objects share. A method named `some_field` answers the schema's `someField`."""

from typing import Generic, TypeVar

from .model import Entity, iso
from .web import Call

E = TypeVar("E", bound=Entity)


class Node(Generic[E]):
    typename: str

    def __init__(self, call: Call, item: E) -> None:
        self._call, self._item = call, item
        self.id, self.database_id, self.full_database_id = item.node_id, item.id, str(item.id)
        self.created_at, self.updated_at = iso(item.created_at), iso(item.updated_at)
