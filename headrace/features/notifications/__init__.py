"""Notices in a member's Inbox, and the groups that they are sent to."""
