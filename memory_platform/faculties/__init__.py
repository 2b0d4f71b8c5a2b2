"""The faculties. Each is one folder, whose `faculty.py` says what it adds to a persona."""
