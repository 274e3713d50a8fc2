"""SLURM, munge, sshd and PostgreSQL on loopback, with all their files in one folder."""

import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=300, what=""):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(0.1)
    return result


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    def __init__(self, folder):
        self.folder, self.running = folder, {}
        self.ports = {name: free_port() for name in ("ssh", "postgres", "slurmctld", "slurmd")}
        self.slurm = {"SLURM_CONF": str(folder / "slurm.conf")}

    def run(self, *command, **options):
        environment = os.environ | self.slurm
        return subprocess.run(
            list(map(str, command)), env=environment, check=True, capture_output=True, text=True, **options
        ).stdout

    def spawn(self, name, *command, **options):
        with (self.folder / f"{name}.log").open("a") as log:
            environment = os.environ | self.slurm
            self.running[name] = subprocess.Popen(
                list(map(str, command)), env=environment, stdout=log, stderr=log, **options
            )
        if name in self.ports:
            wait_for(lambda: listens(self.ports[name]), 60, f"{name}; see {self.folder / name}.log")

    def stop(self, name):
        process = self.running.pop(name)
        process.send_signal(signal.SIGINT if name == "postgres" else signal.SIGTERM)
        process.wait(60)

    def start(self):
        self.folder.chmod(0o755)
        self._start_postgres()
        self._start_slurm()
        self._configure_ssh()
        self.start_sshd()

    def shut_down(self):
        if "slurmd" in self.running:
            self.run("scancel", "--me")
        for name in reversed(list(self.running)):
            self.stop(name)

    def _start_postgres(self):
        programs, data = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent, self.folder / "postgres"
        data.mkdir()
        shutil.chown(data, "postgres")
        (self.folder / "password").write_text("test")
        as_owner = {"user": "postgres", "cwd": data}
        self.run(
            programs / "initdb",
            "-D",
            data,
            "-E",
            "UTF8",
            "-A",
            "scram-sha-256",
            "--pwfile",
            self.folder / "password",
            **as_owner,
        )
        self.spawn(
            "postgres",
            programs / "postgres",
            "-D",
            data,
            "-h",
            "127.0.0.1",
            "-p",
            self.ports["postgres"],
            "-k",
            data,
            **as_owner,
        )
        wait_for(lambda: "ready to accept" in (self.folder / "postgres.log").read_text(), 60, "PostgreSQL")

    def _start_slurm(self):
        here = self.folder
        (here / "munge.key").write_bytes(os.urandom(128))
        (here / "munge.key").chmod(0o600)
        files = {"key-file": "munge.key", "socket": "munge.socket", "pid-file": "munge.pid", "seed-file": "munge.seed"}
        self.spawn(
            "munge", "/usr/sbin/munged", "--foreground", "--force", *(f"--{k}={here / v}" for k, v in files.items())
        )
        wait_for((here / "munge.socket").exists, 30, "munge")
        (here / "slurm.conf").write_text(f"""
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={self.ports["slurmctld"]}
SlurmdPort={self.ports["slurmd"]}
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={here}/munge.socket
StateSaveLocation={here}/state
SlurmdSpoolDir={here}/spool
SlurmctldPidFile={here}/slurmctld.pid
SlurmdPidFile={here}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=2
KillWait=2
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000 State=UNKNOWN
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=long Nodes=ALL MaxTime=INFINITE State=UP
""")
        self.spawn("slurmctld", "/usr/sbin/slurmctld", "-D")
        self.spawn("slurmd", "/usr/sbin/slurmd", "-D", "-N", "localhost")
        wait_for(lambda: "idle" in self.run("sinfo", "-h"), 60, "the node")

    def _configure_ssh(self):
        """A client configuration for the host `cluster`, under `self.folder` as the home folder."""
        ssh, port = self.folder / ".ssh", self.ports["ssh"]
        ssh.mkdir()
        for key in ("host", "user"):
            self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", ssh / key)
        (ssh / "known_hosts").write_text(f"[127.0.0.1]:{port} {(ssh / 'host.pub').read_text()}")
        (ssh / "config").write_text(
            f"Host cluster\nHostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile "
            f"{ssh}/user\nUserKnownHostsFile {ssh}/known_hosts\n"
        )
        (ssh / "sshd_config").write_text(f"""
ListenAddress 127.0.0.1:{port}
HostKey {ssh}/host
AuthorizedKeysFile {ssh}/user.pub
PidFile {ssh}/pid
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
Subsystem sftp internal-sftp
SetEnv SLURM_CONF={self.slurm["SLURM_CONF"]} XDG_CACHE_HOME={self.folder}/cache
""")
        Path("/run/sshd").mkdir(exist_ok=True)

    def start_sshd(self):
        self.spawn("ssh", "/usr/sbin/sshd", "-D", "-e", "-f", self.folder / ".ssh" / "sshd_config")
