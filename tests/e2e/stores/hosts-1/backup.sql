BEGIN TRANSACTION;
CREATE TABLE clusters (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, token TEXT NOT NULL, jobs INTEGER NOT NULL,
                         record TEXT NOT NULL);
INSERT INTO "clusters" VALUES(1,'alice','5e97169dd10af967bd0603655ae137cc',1,'{"columns":{},"common":{"Arguments":"first","ClusterId":1,"Cmd":"/bin/echo","DefaultRequestMemory":true,"Err":"/dev/null","FileSystemDomain":"login","ImplicitRequirements":"(TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\")","In":"/dev/null","Iwd":"/home/alice","JobPrio":0,"JobRunCount":0,"JobUniverse":5,"MaxHosts":1,"MinHosts":1,"NeedsSubmitHost":true,"NumHolds":0,"NumJobCompletions":0,"NumJobStarts":0,"NumShadowStarts":0,"Out":"out","Owner":"alice","QDate":1798226299,"Rank":0.0,"RemoteSysCpu":0.0,"RemoteUserCpu":0.0,"RemoteWallClockTime":0.0,"RequestCpus":1,"RequestDisk":1024,"RequestMemory":128,"Requirements":"/Expr((TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\"))/","ShouldTransferFiles":"IF_NEEDED","StreamOut":true,"SubmitAgent":"login","SubmitHost":"login","SubmittedByAdmin":false,"WhenToTransferOutput":"ON_EXIT"},"environments":[],"id":1,"inherited":[],"rows":1}');
INSERT INTO "clusters" VALUES(2,'alice','d6dcd90b604856fe1aeb4a26024b39b7',1,'{"columns":{},"common":{"Arguments":"first second","ClusterId":2,"Cmd":"/bin/echo","DefaultRequestMemory":true,"Err":"/dev/null","FileSystemDomain":"login","ImplicitRequirements":"(TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\")","In":"/dev/null","Iwd":"/home/alice","JobPrio":0,"JobRunCount":0,"JobUniverse":5,"MaxHosts":1,"MinHosts":1,"NeedsSubmitHost":true,"NumHolds":0,"NumJobCompletions":0,"NumJobStarts":0,"NumShadowStarts":0,"Out":"out","Owner":"alice","QDate":1798226299,"Rank":0.0,"RemoteSysCpu":0.0,"RemoteUserCpu":0.0,"RemoteWallClockTime":0.0,"RequestCpus":1,"RequestDisk":1024,"RequestMemory":128,"Requirements":"/Expr((TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\"))/","ShouldTransferFiles":"IF_NEEDED","StreamOut":true,"SubmitAgent":"login","SubmitHost":"login","SubmittedByAdmin":false,"UserLog":"/home/alice/events","WhenToTransferOutput":"ON_EXIT"},"environments":[],"id":2,"inherited":[],"rows":1}');
CREATE TABLE counters (epoch INTEGER, last_cluster INTEGER, last_event INTEGER, logged_event INTEGER, lease INTEGER NOT NULL DEFAULT 0);
INSERT INTO "counters" VALUES(1798226297848,2,1798226297846004,1798226297846001,300000);
CREATE TABLE events (number INTEGER PRIMARY KEY, path TEXT NOT NULL, cluster INTEGER NOT NULL,
                       first INTEGER NOT NULL, count INTEGER NOT NULL, type INTEGER NOT NULL,
                       node INTEGER NOT NULL, time INTEGER NOT NULL, text TEXT NOT NULL, agent TEXT NOT NULL DEFAULT 'submit', owner TEXT NOT NULL DEFAULT '');
INSERT INTO "events" VALUES(1798226297846002,'/home/alice/events',2,0,1,12,0,1798226300693,'Job was held.
	held by root
	Code 1 Subcode 0
','login','alice');
INSERT INTO "events" VALUES(1798226297846003,'/home/alice/events',2,0,1,13,0,1798226300714,'Job was released.
	released by root
','login','alice');
INSERT INTO "events" VALUES(1798226297846004,'/home/alice/events',2,0,1,12,0,1798226300738,'Job was held.
	held by root
	Code 1 Subcode 0
','login','alice');
CREATE TABLE facts (key TEXT PRIMARY KEY, text TEXT NOT NULL);
INSERT INTO "facts" VALUES('host/manager','{"address":"","enrolment":0,"joined":1798226297857,"name":"manager","role":"negotiator"}');
INSERT INTO "facts" VALUES('host/login','{"address":"10.77.0.2","enrolment":7297657219335857995,"expires":1829762298000,"joined":1798226298014,"name":"login","role":"submit"}');
INSERT INTO "facts" VALUES('host/n1','{"address":"10.77.0.3","enrolment":17127768167324804909,"expires":1829762298000,"joined":1798226298198,"name":"n1","role":"node"}');
INSERT INTO "facts" VALUES('host/n2','{"address":"10.77.0.4","enrolment":3607189407518992907,"expires":1829762298000,"joined":1798226298457,"name":"n2","revoked":1798226298655,"role":"node"}');
INSERT INTO "facts" VALUES('revoked/n2/320f4fa788b8aa0b','1798226298655');
INSERT INTO "facts" VALUES('tokens-void','1798226298655');
CREATE TABLE files (name TEXT PRIMARY KEY, contents TEXT NOT NULL);
INSERT INTO "files" VALUES('pool.toml','admins = "carol"

[jobs]
lease = "5m"
kill_grace = "3s"
max_per_user = 1000

[history]
max_age = "36500d"
max_jobs = 1000

[mpi]
tune = true

[security]
certificate_life = "365d"

[transfer]
concurrent = 4
file_system_domain = ""

[scheduling]
policy = "default"
half_life = "1d"
overdue_after = "36h"
make_room = "drain"
retirement = 0
evict_gangs = false
overrun_grace = "1h"

[users.bob]
factor = 2
may_charge = "pipeline"

[groups.physics]
weight = 3
quota = 256
members = "alice, bob"

[limits]
matlab = 10

[[nodes]]
names = "n[1-2]"
start = ''TARGET.Owner != "nobody"''
resources = { fpga = 2 }
attributes = { Rack = "north" }
count_threads = false

[switches]
leaf.nodes = "n[1-2]"
spine.switches = "leaf"
');
INSERT INTO "files" VALUES('host.toml','# This host''s own settings, which its daemons read when they start. The name and the roles are fixed.
name = "manager"
roles = ["negotiator","submit"]
user = "gangway"
');
INSERT INTO "files" VALUES('authority.pem','(key 1)
-----BEGIN CERTIFICATE-----
MIIBjDCCATOgAwIBAgIIWfTSJQV/dqcwCgYIKoZIzj0EAwIwKDEmMCQGA1UEAwwd
R2FuZ3dheSBwb29sIDFhM2ZhMmI0NGIxMzNhMTUwIBcNMjAwMTAxMDAwMDAwWhgP
MjIwMDAxMDEwMDAwMDBaMCgxJjAkBgNVBAMMHUdhbmd3YXkgcG9vbCAxYTNmYTJi
NDRiMTMzYTE1MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEaxfR8uEsQkf4vObl
Y6RA8ncDfYEt6zOg9KE5RdiYwpZP40Li/hp/m47n60p8D54WK84zV2sxXs7LtkBo
N79R9aNFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMCAgQwHQYD
VR0OBBYEFLRno5mete+mcd4AMvCKnJ5e/aDhMAoGCCqGSM49BAMCA0cAMEQCH0EW
LfOT3DkSUFl4TCRAJaC0oUyExEZvMDhb1te3vTECIQDcrmNu49WtOTa/tTMDMEZV
ORcij97qgLwZ2LswhpgPKw==
-----END CERTIFICATE-----
');
CREATE TABLE finished (cluster INTEGER PRIMARY KEY, time INTEGER NOT NULL);
INSERT INTO "finished" VALUES(1,1798226299133);
CREATE TABLE history (position INTEGER PRIMARY KEY, cluster INTEGER NOT NULL, first INTEGER NOT NULL,
                        count INTEGER NOT NULL, outcome INTEGER NOT NULL, record TEXT NOT NULL);
INSERT INTO "history" VALUES(1,1,0,1,0,'{"attempt":{"incarnations":{"n1":3126067091374160187},"matched":1798226299076,"nonce":3126066409923604991,"number":1,"slots":[["n1",0,[0],[],128,1,{}]]},"changes":{"CompletionDate":1798226299,"ExitBySignal":false,"ExitCode":0,"JobStartDate":1798226299,"LaunchSeconds":0.053,"MemoryUsage":2,"NumJobCompletions":1,"NumJobStarts":1,"QueueSeconds":0.0,"RemoteSysCpu":0.0,"RemoteUserCpu":0.002,"RemoteWallClockTime":0.057,"RunSeconds":0.004},"entered":1798226299133,"placed":false,"status":4}');
CREATE TABLE nodes (name TEXT PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "nodes" VALUES('n1','{"address":"10.77.0.3:7500","offer":{"attributes":{"Arch":"\"X86_64\"","FileSystemDomain":"\"n1\"","HasFileTransfer":"true","HasMPI":"true","Isolation":"\"none\"","KernelVersion":"\"7.3.0-fc-v793\"","Microarch":"\"x86_64-v4\"","OpSys":"\"LINUX\"","OpSysAndVer":"\"Debian12\"","OpSysLegacy":"\"LINUX\"","OpSysLongName":"\"Debian GNU/Linux 12 (bookworm)\"","OpSysMajorVer":"12","OpSysName":"\"Debian\"","OpSysShortName":"\"Debian\"","OpSysVer":"1200","Rack":"\"north\"","Start":"TARGET.Owner != \"nobody\"","UidDomain":"\"n1\"","has_avx":"true","has_avx2":"true","has_avx512_vnni":"true","has_avx512dq":"true","has_avx512f":"true","has_sse4_1":"true","has_sse4_2":"true","has_ssse3":"true"},"count_threads":false,"disk":79756,"host":"n1","memory":4096,"name":"n1","pretend":true,"resources":{"fpga":2},"topology":"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n<topology version=\"2.0\">\n  <object type=\"Machine\" os_index=\"0\" cpuset=\"0x00000003\" complete_cpuset=\"0x00000003\" allowed_cpuset=\"0x00000003\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" allowed_nodeset=\"0x00000001\" gp_index=\"1\">\n    <info name=\"Backend\" value=\"Synthetic\"/>\n    <info name=\"SyntheticDescription\" value=\"pack:1 core:2 pu:1\"/>\n    <info name=\"hwlocVersion\" value=\"2.9.0\"/>\n    <info name=\"ProcessName\" value=\"gangway-agent\"/>\n    <object type=\"Package\" os_index=\"0\" cpuset=\"0x00000003\" complete_cpuset=\"0x00000003\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" gp_index=\"6\">\n      <object type=\"NUMANode\" os_index=\"0\" cpuset=\"0x00000003\" complete_cpuset=\"0x00000003\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" gp_index=\"7\">\n        <page_type size=\"4096\" count=\"0\"/>\n      </object>\n      <object type=\"Core\" os_index=\"0\" cpuset=\"0x00000001\" complete_cpuset=\"0x00000001\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" gp_index=\"3\">\n        <object type=\"PU\" os_index=\"0\" cpuset=\"0x00000001\" complete_cpuset=\"0x00000001\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" gp_index=\"2\"/>\n      </object>\n      <object type=\"Core\" os_index=\"1\" cpuset=\"0x00000002\" complete_cpuset=\"0x00000002\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" gp_index=\"5\">\n        <object type=\"PU\" os_index=\"1\" cpuset=\"0x00000002\" complete_cpuset=\"0x00000002\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" gp_index=\"4\"/>\n      </object>\n    </object>\n  </object>\n  <support name=\"discovery.pu\"/>\n  <support name=\"discovery.numa\"/>\n  <support name=\"discovery.numa_memory\"/>\n  <support name=\"custom.exported_support\"/>\n</topology>\n"}}');
INSERT INTO "nodes" VALUES('n2','{"address":"n2:7461","offer":{"attributes":{"Arch":"\"X86_64\"","FileSystemDomain":"\"n2\"","HasFileTransfer":"true","HasMPI":"true","Isolation":"\"cgroup v1\"","KernelVersion":"\"7.3.0-fc-v793\"","Microarch":"\"x86_64-v4\"","OpSys":"\"LINUX\"","OpSysAndVer":"\"Debian12\"","OpSysLegacy":"\"LINUX\"","OpSysLongName":"\"Debian GNU/Linux 12 (bookworm)\"","OpSysMajorVer":"12","OpSysName":"\"Debian\"","OpSysShortName":"\"Debian\"","OpSysVer":"1200","Rack":"\"north\"","Start":"TARGET.Owner != \"nobody\"","UidDomain":"\"n2\"","has_avx":"true","has_avx2":"true","has_avx512_vnni":"true","has_avx512dq":"true","has_avx512f":"true","has_sse4_1":"true","has_sse4_2":"true","has_ssse3":"true"},"count_threads":false,"disk":79756,"host":"n2","memory":2048,"name":"n2","pretend":true,"resources":{"fpga":2},"topology":"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n<topology version=\"2.0\">\n  <object type=\"Machine\" os_index=\"0\" cpuset=\"0x00000001\" complete_cpuset=\"0x00000001\" allowed_cpuset=\"0x00000001\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" allowed_nodeset=\"0x00000001\" gp_index=\"1\">\n    <info name=\"Backend\" value=\"Synthetic\"/>\n    <info name=\"SyntheticDescription\" value=\"pack:1 core:1 pu:1\"/>\n    <info name=\"hwlocVersion\" value=\"2.9.0\"/>\n    <info name=\"ProcessName\" value=\"gangway-agent\"/>\n    <object type=\"Package\" os_index=\"0\" cpuset=\"0x00000001\" complete_cpuset=\"0x00000001\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" gp_index=\"4\">\n      <object type=\"NUMANode\" os_index=\"0\" cpuset=\"0x00000001\" complete_cpuset=\"0x00000001\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" gp_index=\"5\">\n        <page_type size=\"4096\" count=\"0\"/>\n      </object>\n      <object type=\"Core\" os_index=\"0\" cpuset=\"0x00000001\" complete_cpuset=\"0x00000001\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" gp_index=\"3\">\n        <object type=\"PU\" os_index=\"0\" cpuset=\"0x00000001\" complete_cpuset=\"0x00000001\" nodeset=\"0x00000001\" complete_nodeset=\"0x00000001\" gp_index=\"2\"/>\n      </object>\n    </object>\n  </object>\n  <support name=\"discovery.pu\"/>\n  <support name=\"discovery.numa\"/>\n  <support name=\"discovery.numa_memory\"/>\n  <support name=\"custom.exported_support\"/>\n</topology>\n"}}');
CREATE TABLE origin (identity TEXT NOT NULL, batch INTEGER NOT NULL);
INSERT INTO "origin" VALUES('',0);
CREATE TABLE policy (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "policy" VALUES(0,'{"accounts":[["alice","",4.5728129473944966e-07,0.056999999999999995]],"drains":{},"factors":{},"run_times":[[2985344951362965412,57,57],[4993455888829025077,57,57],[6794938536684677483,57,57]],"time":1798226300005,"version":1}');
CREATE TABLE spans (cluster INTEGER, first INTEGER, count INTEGER NOT NULL, record TEXT NOT NULL,
                      PRIMARY KEY (cluster, first)) WITHOUT ROWID;
INSERT INTO "spans" VALUES(2,0,1,'{"changes":{"HoldReason":"held by root","HoldReasonCode":1,"HoldReasonSubCode":0,"LastHoldReason":"held by root","LastHoldReasonCode":1,"LastHoldReasonSubCode":0,"NumHolds":2,"ReleaseReason":"released by root"},"entered":1798226300738,"placed":false,"status":5}');
CREATE INDEX history_by_job ON history (cluster, first, count, outcome);
CREATE INDEX events_by_agent ON events (agent, number);
CREATE INDEX finished_by_time ON finished (time);
COMMIT;
PRAGMA application_id = 1196312407;
PRAGMA user_version = 2;
