<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0xffff" complete_cpuset="0xffff" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0xffff" allowed_nodeset="0x3">
    <object type="Package" os_index="0" cpuset="0x5555" complete_cpuset="0x5555" nodeset="0x1" complete_nodeset="0x1">
      <object type="NUMANode" os_index="0" cpuset="0x5555" complete_cpuset="0x5555" nodeset="0x1" complete_nodeset="0x1" local_memory="17179869184"/>
      <object type="L3Cache" cpuset="0x505" complete_cpuset="0x505" nodeset="0x1" complete_nodeset="0x1" cache_size="8388608" depth="3" cache_type="0">
        <object type="Core" os_index="0" cpuset="0x101" complete_cpuset="0x101" nodeset="0x1" complete_nodeset="0x1">
          <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
          <object type="PU" os_index="8" cpuset="0x100" complete_cpuset="0x100" nodeset="0x1" complete_nodeset="0x1"/>
        </object>
        <object type="Core" os_index="1" cpuset="0x404" complete_cpuset="0x404" nodeset="0x1" complete_nodeset="0x1">
          <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x1" complete_nodeset="0x1"/>
          <object type="PU" os_index="10" cpuset="0x400" complete_cpuset="0x400" nodeset="0x1" complete_nodeset="0x1"/>
        </object>
      </object>
      <object type="L3Cache" cpuset="0x5050" complete_cpuset="0x5050" nodeset="0x1" complete_nodeset="0x1" cache_size="8388608" depth="3" cache_type="0">
        <object type="Core" os_index="2" cpuset="0x1010" complete_cpuset="0x1010" nodeset="0x1" complete_nodeset="0x1">
          <object type="PU" os_index="4" cpuset="0x10" complete_cpuset="0x10" nodeset="0x1" complete_nodeset="0x1"/>
          <object type="PU" os_index="12" cpuset="0x1000" complete_cpuset="0x1000" nodeset="0x1" complete_nodeset="0x1"/>
        </object>
        <object type="Core" os_index="3" cpuset="0x4040" complete_cpuset="0x4040" nodeset="0x1" complete_nodeset="0x1">
          <object type="PU" os_index="6" cpuset="0x40" complete_cpuset="0x40" nodeset="0x1" complete_nodeset="0x1"/>
          <object type="PU" os_index="14" cpuset="0x4000" complete_cpuset="0x4000" nodeset="0x1" complete_nodeset="0x1"/>
        </object>
      </object>
      <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0302 [0000:0000] [0000:0000] 00">
        <object type="OSDev" name="cuda0" subtype="CUDA" osdev_type="5">
          <info name="GPUVendor" value="NVIDIA Corporation"/>
          <info name="GPUModel" value="Tesla V100"/>
          <info name="CUDAGlobalMemorySize" value="16777216"/>
        </object>
      </object>
      <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0302 [0000:0000] [0000:0000] 00">
        <object type="OSDev" name="cuda1" subtype="CUDA" osdev_type="5">
          <info name="GPUVendor" value="NVIDIA Corporation"/>
          <info name="GPUModel" value="Tesla V100"/>
          <info name="CUDAGlobalMemorySize" value="16777216"/>
        </object>
      </object>
      <object type="PCIDev" pci_busid="0000:03:00.0" pci_type="0200 [0000:0000] [0000:0000] 00">
        <object type="OSDev" name="eth0" osdev_type="2"/>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0xaaaa" complete_cpuset="0xaaaa" nodeset="0x2" complete_nodeset="0x2">
      <object type="NUMANode" os_index="1" cpuset="0xaaaa" complete_cpuset="0xaaaa" nodeset="0x2" complete_nodeset="0x2" local_memory="17179869184"/>
      <object type="L3Cache" cpuset="0xa0a" complete_cpuset="0xa0a" nodeset="0x2" complete_nodeset="0x2" cache_size="8388608" depth="3" cache_type="0">
        <object type="Core" os_index="0" cpuset="0x202" complete_cpuset="0x202" nodeset="0x2" complete_nodeset="0x2">
          <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
          <object type="PU" os_index="9" cpuset="0x200" complete_cpuset="0x200" nodeset="0x2" complete_nodeset="0x2"/>
        </object>
        <object type="Core" os_index="1" cpuset="0x808" complete_cpuset="0x808" nodeset="0x2" complete_nodeset="0x2">
          <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x2" complete_nodeset="0x2"/>
          <object type="PU" os_index="11" cpuset="0x800" complete_cpuset="0x800" nodeset="0x2" complete_nodeset="0x2"/>
        </object>
      </object>
      <object type="L3Cache" cpuset="0xa0a0" complete_cpuset="0xa0a0" nodeset="0x2" complete_nodeset="0x2" cache_size="8388608" depth="3" cache_type="0">
        <object type="Core" os_index="2" cpuset="0x2020" complete_cpuset="0x2020" nodeset="0x2" complete_nodeset="0x2">
          <object type="PU" os_index="5" cpuset="0x20" complete_cpuset="0x20" nodeset="0x2" complete_nodeset="0x2"/>
          <object type="PU" os_index="13" cpuset="0x2000" complete_cpuset="0x2000" nodeset="0x2" complete_nodeset="0x2"/>
        </object>
        <object type="Core" os_index="3" cpuset="0x8080" complete_cpuset="0x8080" nodeset="0x2" complete_nodeset="0x2">
          <object type="PU" os_index="7" cpuset="0x80" complete_cpuset="0x80" nodeset="0x2" complete_nodeset="0x2"/>
          <object type="PU" os_index="15" cpuset="0x8000" complete_cpuset="0x8000" nodeset="0x2" complete_nodeset="0x2"/>
        </object>
      </object>
      <object type="PCIDev" pci_busid="0000:81:00.0" pci_type="0302 [0000:0000] [0000:0000] 00">
        <object type="OSDev" name="cuda2" subtype="CUDA" osdev_type="5">
          <info name="GPUVendor" value="NVIDIA Corporation"/>
          <info name="GPUModel" value="Tesla V100"/>
          <info name="CUDAGlobalMemorySize" value="16777216"/>
        </object>
      </object>
      <object type="PCIDev" pci_busid="0000:82:00.0" pci_type="0302 [0000:0000] [0000:0000] 00">
        <object type="OSDev" name="cuda3" subtype="CUDA" osdev_type="5">
          <info name="GPUVendor" value="NVIDIA Corporation"/>
          <info name="GPUModel" value="Tesla V100"/>
          <info name="CUDAGlobalMemorySize" value="16777216"/>
        </object>
      </object>
      <object type="PCIDev" pci_busid="0000:83:00.0" pci_type="0207 [0000:0000] [0000:0000] 00">
        <object type="OSDev" name="ib0" osdev_type="2"/>
        <object type="OSDev" name="mlx5_0" osdev_type="3"/>
      </object>
    </object>
  </object>
</topology>
