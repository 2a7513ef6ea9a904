"""What an assistant is told about flows, and the Builder, which proposes drafts."""
