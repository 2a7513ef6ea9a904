"""Agents. Their versions and runs are those of a flow with the slug `agent:<slug>`."""

from sqlalchemy import UniqueConstraint

from headrace.base.columns import Resource, belongs_to, created
from headrace.base.times import Timestamp
from headrace.engine.flows.tables import document_column
from headrace.features.agents.definition import AGENT_FORMAT


class Agent(Resource, table=True):
    __tablename__ = "agents"
    __table_args__ = (UniqueConstraint("solution_id", "slug"),)

    flow_id: str = belongs_to("flows", unique=True)
    name: str
    draft: bytes = document_column(AGENT_FORMAT)
    """Its Definition, as JSON."""
    revision: int = 0
    edited_at: Timestamp = created()
    edited_by: str = ""
