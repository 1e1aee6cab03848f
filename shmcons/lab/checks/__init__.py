"""What `shmcons check` explores: small casts of processes that call the production classes."""
