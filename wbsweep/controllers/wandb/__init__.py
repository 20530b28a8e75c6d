"""The launcher's side of W&B: the account, and sweeps on the server."""
