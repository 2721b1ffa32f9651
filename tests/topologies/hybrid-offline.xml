<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x7f" complete_cpuset="0x3ff" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0x7f" allowed_nodeset="0x3">
    <object type="Package" os_index="0" cpuset="0x7f" complete_cpuset="0x7f" nodeset="0x3" complete_nodeset="0x3">
      <object type="NUMANode" os_index="0" cpuset="0x7f" complete_cpuset="0x7f" nodeset="0x1" complete_nodeset="0x1" local_memory="8589934592"/>
      <object type="NUMANode" os_index="1" cpuset="0x7f" complete_cpuset="0x7f" nodeset="0x2" complete_nodeset="0x2" local_memory="2147483648"/>
      <object type="L3Cache" cpuset="0x7f" complete_cpuset="0x7f" nodeset="0x3" complete_nodeset="0x3" cache_size="12582912" depth="3" cache_type="0">
        <object type="Core" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3">
          <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x3" complete_nodeset="0x3"/>
          <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x3" complete_nodeset="0x3"/>
        </object>
        <object type="Core" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x3" complete_nodeset="0x3">
          <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x3" complete_nodeset="0x3"/>
          <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x3" complete_nodeset="0x3"/>
        </object>
        <object type="Core" os_index="2" cpuset="0x10" complete_cpuset="0x10" nodeset="0x3" complete_nodeset="0x3">
          <object type="PU" os_index="4" cpuset="0x10" complete_cpuset="0x10" nodeset="0x3" complete_nodeset="0x3"/>
        </object>
        <object type="Core" os_index="3" cpuset="0x20" complete_cpuset="0x20" nodeset="0x3" complete_nodeset="0x3">
          <object type="PU" os_index="5" cpuset="0x20" complete_cpuset="0x20" nodeset="0x3" complete_nodeset="0x3"/>
        </object>
        <object type="Core" os_index="4" cpuset="0x40" complete_cpuset="0x40" nodeset="0x3" complete_nodeset="0x3">
          <object type="PU" os_index="6" cpuset="0x40" complete_cpuset="0x40" nodeset="0x3" complete_nodeset="0x3"/>
        </object>
      </object>
    </object>
  </object>
  <cpukind cpuset="0x70" forced_efficiency="0"/>
  <cpukind cpuset="0xf" forced_efficiency="1"/>
</topology>
