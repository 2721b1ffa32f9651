"""Nodes find their GPUs in the drivers' files. Those are written here, inside each host; the agents and cgroups are real."""

import json
import unittest

from hosts import Host, HostsTest

# Prints the variables that it is given, and then the cards that the job's cgroup lets it open.
LOOK = """#!/bin/sh
for name; do printf '%s ' "$(printenv $name)"; done
for card in /mnt/cards/*; do (true < $card) 2>&1 | grep -q 'not permitted' || printf '%s ' ${card##*/}; done
echo
"""

NVIDIA_SMI = """#!/bin/sh
    if [ $1 = -q ]; then printf 'Driver Version      : 550.54.15\\nCUDA Version        : 12.4\\n'; exit; fi
    echo '00000000:3B:00.0, 46068, 8.9, [N/A]'
    echo '00000000:3C:00.0, 40960, 8.0, Enabled'"""


def without_gpus(host: Host) -> None:
    host.script("mount -t tmpfs none /proc/driver\nmount -t tmpfs none /sys/class\nmkdir /mnt/cards")


def add_nvidia(host: Host, address: str, minor: int) -> None:
    """A card that nothing has used since the boot: it has no UUID, and no file in /dev."""
    facts = f"Model: \t\t NVIDIA A100-SXM4-40GB\nGPU UUID: \t GPU-????????-????-????-????-????????????\nDevice Minor: \t {minor}\n"
    host.script(f"mkdir -p /proc/driver/nvidia/gpus/{address}\nmknod -m 666 /mnt/cards/nvidia{minor} c 195 {minor}")
    host.path(f"/proc/driver/nvidia/gpus/{address}/information").write_text(facts)


def add_amd(host: Host, renders: list[int]) -> None:
    host.script("""
        mkdir -p /mnt/dev && mount -t tmpfs -o mode=755 none /mnt/dev
        cp -a /dev/null /dev/zero /dev/urandom /dev/random /dev/fd /dev/stdin /dev/stdout /dev/stderr /mnt/dev
        mkdir /mnt/dev/shm /mnt/dev/dri && mount --bind /dev/shm /mnt/dev/shm && mount --move /mnt/dev /dev""")
    for node, render in enumerate(renders, 1):
        directory = f"/sys/class/kfd/kfd/topology/nodes/{node}"
        host.script(f"mkdir -p {directory}\nmknod -m 666 /dev/dri/renderD{render} c 226 {render}\n"
                    f"ln -s /dev/dri/renderD{render} /mnt/cards")
        host.path(f"{directory}/properties").write_text(
            f"simd_count 440\ngfx_target_version 90010\nlocation_id {0xc000 + node * 256}\ndomain 0\ndrm_render_minor {render}\n")


class Gpus(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        cls.alice = network.manager().user("alice")
        green, red = network.host("green"), network.host("red")
        if " devtmpfs " not in green.script("grep ' /dev ' /proc/self/mounts | tail -1"):
            raise unittest.SkipTest("a host's /dev is a devtmpfs, and this is a container")
        for host in green, red:
            without_gpus(host)
        for address, minor in ("0000:c1:00.0", 42), ("0000:c2:00.0", 41), ("0000:c3:00.0", 40):
            add_nvidia(green, address, minor)
        green.script("mkdir -p /proc/driver/nvidia/capabilities/gpu40/mig/gi1")
        add_amd(red, [170, 171, 172])
        network.join("green")
        network.join("red", host_config='isolation.gpu_devices = ["/dev/dri/renderD171", "/dev/dri/renderD172"]')
        cls.alice.write("look", LOOK)

    def look(self, request: str, *variables: str) -> list[str]:
        if "GPUs are not enforced" in (status := self.alice.gangway("status").stdout):
            self.skipTest(status)
        self.alice.write("look.sub", f"executable = look\narguments = {' '.join(variables)}\noutput = seen\n{request}\nqueue\n")
        self.alice.run("sh", "-c", "gangway submit look.sub && gangway wait --all")
        return self.alice.read("seen").split()

    def test_cards_are_offered_and_a_split_one_is_named(self) -> None:
        listed = json.loads(self.alice.gangway("topology", "--json").stdout)["nodes"]
        self.assertEqual({node["name"]: node["gpus"] for node in listed}, {"green": 2, "red": 2})
        self.assertRegex(self.alice.gangway("status").stdout, "green: the NVIDIA A100-SXM4-40GB at 0000:c3:00.0 is split into MIG")

    def test_what_only_nvidia_smi_knows_is_matched(self) -> None:
        network = self.new_network(shared_home=True)
        alice = network.manager().user("alice")
        host = network.host("told")
        without_gpus(host)
        for address, minor in ("0000:3b:00.0", 0), ("0000:3c:00.0", 1):
            add_nvidia(host, address, minor)
        host.script("mount -t tmpfs none /usr/local/bin; touch /usr/local/bin/nvidia-smi; chmod 755 /usr/local/bin/*")
        host.path("/usr/local/bin/nvidia-smi").write_text(NVIDIA_SMI)
        network.join("told")
        node, = alice.json("status")
        self.assertEqual([node[name] for name in ("TotalGPUs", "CUDAGlobalMemoryMb", "CUDACapability", "CUDADriverVersion")],
                         [1, 46068, 8.9, 12.4])
        self.assertIn("0000:3c:00.0 is in MIG mode", alice.gangway("status").stdout)
        alice.gangway("wait", alice.submit("executable = /bin/true\nrequest_gpus = 1\ngpus_minimum_memory = 44G\n"
                                           "gpus_minimum_capability = 8.9\ngpus_minimum_runtime = 12.4\nqueue"))

    def test_an_nvidia_card_is_guarded_before_it_has_a_device_file(self) -> None:
        request = 'request_gpus = 1\nrequire_gpus = Vendor == "NVIDIA" && Id == "1"'
        self.assertEqual(self.look(request, "_CONDOR_AssignedGPUs", "CUDA_VISIBLE_DEVICES"), ["1", "0", "nvidia40", "nvidia41"])

    def test_rocm_also_counts_the_card_that_is_not_offered(self) -> None:
        request = 'request_gpus = 1\nrequire_gpus = Vendor == "AMD" && Id == "1"'
        self.assertEqual(self.look(request, "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"), ["1", "0", "renderD170", "renderD172"])

    def test_a_job_that_asks_for_none_sees_none(self) -> None:
        request = 'requirements = Machine == "red"\nenvironment = "ROCR_VISIBLE_DEVICES=1"'
        self.assertEqual(self.look(request, "ROCR_VISIBLE_DEVICES"), ["renderD170"])


if __name__ == "__main__":
    unittest.main()
