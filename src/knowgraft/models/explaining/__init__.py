"""`explain`: what the model was told, what it weighed, and what each link changed."""
