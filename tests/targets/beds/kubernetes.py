import contextlib
import json
import os
import secrets
import signal
import subprocess
import time
from pathlib import Path

from tests.support.project import wait_for
from tests.support.services import required
from tests.targets.bed import BaseBed, read_processes


class Bed(BaseBed):
    """A namespace with the claim `runs`, and a user who may only edit there. `kubectl` may do anything."""

    def __init__(self, project, request):
        super().__init__(project, request)
        kubectl = Path(required("WBSWEEP_TEST_KUBECTL"))
        self.namespace = f"test-{secrets.token_hex(4)}"
        self.kubeconfig = Path.home() / "kubeconfig"
        self.env = {"KUBECONFIG": self.kubeconfig, "PATH": f"{kubectl.parent}:{os.environ['PATH']}"}
        self._kubectl = [kubectl, "--kubeconfig", required("WBSWEEP_TEST_KUBECONFIG"), "-n", self.namespace]
        self.settings = {
            "target": "kubernetes",
            "image": required("WBSWEEP_TEST_POD_IMAGE"),
            "kubernetes": {
                "volume": "runs",
                "pod_patch": {
                    "hostNetwork": True,
                    "containers": [{"name": "job", "imagePullPolicy": "Never"}],
                },
            },
        }
        self.kubectl("create", "namespace", self.namespace)
        request.addfinalizer(self._remove)
        self.volume = self.add_claim("runs")
        self._add_user()

    def kubectl(self, *arguments, text=""):
        done = subprocess.run([*self._kubectl, *arguments], input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, kinds, selector=""):
        return json.loads(self.kubectl("get", kinds, "-l", selector, "-o", "json"))["items"]

    def create(self, kind, name, **fields):
        metadata = {"name": name, "labels": {"test": self.namespace}}
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}
        self.kubectl("create", "-f", "-", text=json.dumps(manifest))

    def add_claim(self, name, mode="ReadWriteMany"):
        """Returns the folder that holds its content."""
        folder, volume = self.project.root.parent / f"volume-{name}", f"{self.namespace}-{name}"
        folder.mkdir()
        folder.chmod(0o777)
        shared, size = {"accessModes": [mode], "storageClassName": ""}, {"storage": "1Gi"}
        claim = {"namespace": self.namespace, "name": name}
        source = {"capacity": size, "hostPath": {"path": str(folder)}, "claimRef": claim}
        self.create("PersistentVolume", volume, spec={**shared, **source})
        wanted = {"volumeName": volume, "resources": {"requests": size}}
        self.create("PersistentVolumeClaim", name, spec={**shared, **wanted})
        return folder

    def running_pod(self, job_id):
        pods = self.get("pods", "wbsweep.launch")
        running = (pod for pod in pods if pod["status"]["phase"] == "Running")
        return next((pod for pod in running if pod["metadata"]["name"].startswith(f"{job_id}-")), None)

    def kill(self, job_id):
        """With the mark that the control plane puts on the pods of a node that it has lost."""
        pod = self.running_pod(job_id)
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        condition = {"type": "DisruptionTarget", "status": "True", "lastTransitionTime": now}
        mark = {"status": {"conditions": [condition]}}
        self.kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", "-p", json.dumps(mark))
        self.kill_container(pod)

    def kill_container(self, pod):
        container = pod["status"]["containerStatuses"][0]["containerID"].partition("//")[2]
        for pid, groups in read_processes("cgroup").items():
            if container in groups:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def running_jobs(self, launch):
        return [job_id for job_id in self.job_ids(launch) if job_id and self.running_pod(job_id)]

    def objects(self, launch):
        return self.get("jobs,pods,configmaps,secrets", f"wbsweep.launch={launch[:8]}")

    def records(self, launch):
        return json.dumps([*self.objects(launch), *self.get("events")])

    def leftovers(self, launch):
        return [f"{each['kind']} {each['metadata']['name']}" for each in self.objects(launch)]

    def _add_user(self):
        wait_for(lambda: self.get("serviceaccounts"))
        account = f"--serviceaccount={self.namespace}:default"
        self.kubectl("create", "rolebinding", "user", "--clusterrole=edit", account)
        config = json.loads(self.kubectl("config", "view", "-o", "json"))
        config["users"][0]["user"] = {"token": self.kubectl("create", "token", "default").strip()}
        config["contexts"][0]["context"]["namespace"] = self.namespace
        self.kubeconfig.write_text(json.dumps(config))

    def _remove(self):
        self.kubectl("delete", "namespace", self.namespace, "--wait=false")
        self.kubectl("delete", "persistentvolumes", "-l", f"test={self.namespace}", "--wait=false")
