import os


def in_a_fork(function):
    """The text of what ``function`` returns or raises in a fork of this process."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            os.write(writer, str(function()).encode())
        except Exception as error:
            os.write(writer, str(error).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    os.waitpid(pid, 0)
    return text
