"""The queue of open runs: admission, claims and leases, quotas, and this process's slots."""
