"""The Action: one job of a workflow, which syncs missions or works on one."""
