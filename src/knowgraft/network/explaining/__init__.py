"""The facts of an explanation: what the network was given, and what each link changed."""
