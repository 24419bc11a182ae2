"""A `python -m` that starts at once, for the stages that DVC runs in tests.

Most of a small stage's time goes into importing libraries. So a server imports them once, and forks a process for
each command. LAT itself is not preloaded: each process imports it from its own project, as a new Python would.
"""

import json
import os
import socket
import sys

LIBRARIES = "torch torch._dynamo torchvision timm transformers.modeling_utils distributed dvclive pyarrow.parquet zarr"


def serve(address):
    import importlib
    import signal

    for name in LIBRARIES.split():
        importlib.import_module(name)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # finished children leave no zombies
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        print("ready", flush=True)
        while True:
            with server.accept()[0] as connection:
                if os.fork() == 0:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    run_module(connection)


def run_module(connection):
    import runpy
    import traceback

    for number, descriptor in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(descriptor, number)
    folder, environment, sys.argv = json.loads(connection.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[0], status = folder, 0
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as stop:
        status = int(bool(stop.code))
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except BaseException:
        status = 1
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    connection.sendall(bytes([status]))
    os._exit(0)


def request(address, arguments):
    """Returns the command's exit status."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b" "], [0, 1, 2])
        connection.sendall(json.dumps([os.getcwd(), dict(os.environ), arguments]).encode() + b"\n")  # noqa: PTH109
        return (connection.recv(1) or b"\1")[0]


if __name__ == "__main__":
    address, *command = sys.argv[1:]
    if not command:
        serve(address)
    elif command[0] == "-m":
        sys.exit(request(address, command[1:]))
    else:
        os.execv(sys.executable, [sys.executable, *command])
