"""What a person types or draws in a form. It is read, checked and stored as a file of the same rows is."""
