"""What is shipped to the job: standard library only, relative imports only, Python 3.8 and later."""
