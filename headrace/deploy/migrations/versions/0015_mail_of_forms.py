"""Note which form an unsent mail asks to have answered."""

import sqlalchemy as sa
from alembic import op

revision = "9c41f7be20a6"
down_revision = "2c0863b64ddc"


def upgrade() -> None:
    op.add_column("unsent_mail", sa.Column("form_id", sa.Uuid(as_uuid=False), nullable=True))
    op.create_index(op.f("unsent_mail_form_id_idx"), "unsent_mail", ["form_id"], unique=False)
