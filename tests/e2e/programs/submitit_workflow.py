"""Has submitit run a function on two nodes, an array, and a job that it requeues when warned of its time limit."""

import os
import signal
import socket

import submitit


def place() -> tuple[int, str, int]:
    job = submitit.JobEnvironment()
    return job.global_rank, socket.gethostname(), job.num_tasks


class Resumable(submitit.helpers.Checkpointable):
    checkpoints = 0

    def __call__(self) -> str:
        while not self.checkpoints:
            signal.pause()
        return f"requeued {os.environ['SLURM_RESTART_COUNT']} after {self.checkpoints}"

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        self.checkpoints += 1
        return super().checkpoint()


def executor(**parameters: int) -> submitit.SlurmExecutor:
    made = submitit.SlurmExecutor("logs")
    made.update_parameters(**parameters)
    return made


resumed = executor(time=1, signal_delay_s=48).submit(Resumable())
pair = executor(nodes=2, ntasks_per_node=1).submit(place)
places = pair.results()
squares = executor(array_parallelism=2).map_array(pow, range(4), [2] * 4)
results = [square.result() for square in squares]
print("function", places, pair.get_info(mode="force")["State"])
print("array", results)
print(resumed.result())
