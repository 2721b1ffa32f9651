BEGIN TRANSACTION;
CREATE TABLE attempts (position INTEGER PRIMARY KEY, cluster INTEGER NOT NULL, proc INTEGER NOT NULL,
                         ordinal INTEGER NOT NULL, record TEXT NOT NULL, UNIQUE (cluster, proc, ordinal));
INSERT INTO "attempts" VALUES(1,1,0,1,'{"incarnations":{"node01":4435122528479696269},"matched":1798699780158,"nonce":4435124045578624435,"number":1,"result":[1798699780190,0,1,"exited with status 1",3,0,2,32,5,0],"slots":[["node01",0,[0],[],64,1,{}]]}');
CREATE TABLE clusters (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, token TEXT NOT NULL, jobs INTEGER NOT NULL,
                         record TEXT NOT NULL);
INSERT INTO "clusters" VALUES(1,'root','4b0d3982dc822d5a7fbe0c70232b9528',1,'{"columns":{},"common":{"Arguments":"-c ''grep -q ^NumJobStarts.=.2 $_CONDOR_JOB_AD''","ClusterId":1,"Cmd":"/bin/sh","DiskUsage":123,"Err":"/dev/null","ExecutableSize":123,"FileSystemDomain":"vm","ImageSize":123,"ImplicitRequirements":"(TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\")","In":"/dev/null","Iwd":"/tmp","JobMaxRetries":2,"JobPrio":0,"JobRunCount":0,"JobUmask":18,"JobUniverse":5,"MaxHosts":1,"MinHosts":1,"NumHolds":0,"NumJobCompletions":0,"NumJobStarts":0,"NumShadowStarts":0,"OnExitRemove":"/Expr(NumJobCompletions > JobMaxRetries || ExitCode =?= 0)/","Out":"/dev/null","Owner":"root","QDate":1798699780,"Rank":0.0,"RemoteSysCpu":0.0,"RemoteUserCpu":0.0,"RemoteWallClockTime":0.0,"RequestCpus":1,"RequestDisk":1024,"RequestMemory":64,"Requirements":"/Expr((TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\"))/","ShouldTransferFiles":"IF_NEEDED","SubmitAgent":"submit","SubmitHost":"vm","SubmittedByAdmin":true,"TransferInputSizeMB":1,"WhenToTransferOutput":"ON_EXIT"},"environments":[],"id":1,"inherited":[],"rows":1}');
INSERT INTO "clusters" VALUES(2,'root','b9ed0a7df1d9349ea7d992c484ccb3d7',3,'{"columns":{},"common":{"Arguments":"","ClusterId":2,"Cmd":"/bin/true","DefaultRequestMemory":true,"DiskUsage":35,"Err":"/dev/null","ExecutableSize":35,"FileSystemDomain":"vm","ImageSize":35,"ImplicitRequirements":"(TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\")","In":"/dev/null","Iwd":"/tmp","JobPrio":0,"JobRunCount":0,"JobUmask":18,"JobUniverse":5,"MaxHosts":1,"MinHosts":1,"NumHolds":0,"NumJobCompletions":0,"NumJobStarts":0,"NumShadowStarts":0,"Out":"/dev/null","Owner":"root","QDate":1798699780,"Rank":0.0,"RemoteSysCpu":0.0,"RemoteUserCpu":0.0,"RemoteWallClockTime":0.0,"RequestCpus":1,"RequestDisk":1024,"RequestMemory":128,"Requirements":"/Expr((TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\"))/","ShouldTransferFiles":"IF_NEEDED","SubmitAgent":"submit","SubmitHost":"vm","SubmittedByAdmin":true,"TransferInputSizeMB":1,"WhenToTransferOutput":"ON_EXIT"},"environments":[],"id":2,"inherited":[],"rows":3}');
CREATE TABLE counters (epoch INTEGER, last_cluster INTEGER, last_event INTEGER, logged_event INTEGER,
                         lease INTEGER NOT NULL);
INSERT INTO "counters" VALUES(1798699779968,2,1798699779968000,1798699779968000,300000);
CREATE TABLE events (number INTEGER PRIMARY KEY, path TEXT NOT NULL, cluster INTEGER NOT NULL,
                       first INTEGER NOT NULL, count INTEGER NOT NULL, type INTEGER NOT NULL,
                       node INTEGER NOT NULL, time INTEGER NOT NULL, text TEXT NOT NULL, agent TEXT NOT NULL,
                       owner TEXT NOT NULL);
CREATE TABLE facts (key TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE finished (cluster INTEGER PRIMARY KEY, time INTEGER NOT NULL);
INSERT INTO "finished" VALUES(1,1798699780207);
CREATE TABLE history (position INTEGER PRIMARY KEY, cluster INTEGER NOT NULL, first INTEGER NOT NULL,
                        count INTEGER NOT NULL, outcome INTEGER NOT NULL, record TEXT NOT NULL);
INSERT INTO "history" VALUES(1,1,0,1,0,'{"attempt":{"earlier":[1,0,64,2,0.032,0.0,5],"incarnations":{"node01":4435122528479696269},"matched":1798699780190,"nonce":4435124045578624467,"number":2,"result":[1798699780207,0,0,"",1,1,2,17,7,0],"slots":[["node01",0,[0],[],64,1,{}]]},"changes":{"CompletionDate":1798699780,"ExitBySignal":false,"ExitCode":0,"JobStartDate":1798699780,"LaunchSeconds":0.01,"MemoryUsage":2,"NumJobCompletions":2,"NumJobStarts":2,"QueueSeconds":0.0,"RemoteSysCpu":0.001,"RemoteUserCpu":0.004,"RemoteWallClockTime":0.049,"RunSeconds":0.007,"VacateReason":"it is tried again after it ended: exited with status 1"},"entered":1798699780207,"placed":false,"status":4}');
CREATE TABLE nodes (name TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE origin (identity TEXT NOT NULL, batch INTEGER NOT NULL);
INSERT INTO "origin" VALUES('',0);
CREATE TABLE policy (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE spans (cluster INTEGER, first INTEGER, count INTEGER NOT NULL, record TEXT NOT NULL,
                      PRIMARY KEY (cluster, first)) WITHOUT ROWID;
INSERT INTO "spans" VALUES(2,0,3,'{"changes":{"HoldReason":"it was submitted on hold; start it with \"gangway release\"","HoldReasonCode":15,"HoldReasonSubCode":0,"NumHolds":1},"entered":1798699780236,"placed":false,"status":5}');
CREATE TABLE transitions (last INTEGER PRIMARY KEY, count INTEGER NOT NULL, record TEXT NOT NULL);
INSERT INTO "transitions" VALUES(2,2,'[[0,1798699780156,1,0,1,"root",0,1,0,0,0,0,""],[1,1798699780158,1,0,1,"root",1,2,1,0,1,0,""]]');
INSERT INTO "transitions" VALUES(4,2,'[[5,1798699780190,1,0,1,"root",2,1,0,0,1,0,"it is tried again after it ended: exited with status 1"],[1,1798699780190,1,0,1,"root",1,2,1,0,2,0,""]]');
INSERT INTO "transitions" VALUES(5,1,'[[7,1798699780207,1,0,1,"root",2,4,0,1,2,0,""]]');
INSERT INTO "transitions" VALUES(7,2,'[[0,1798699780236,2,0,3,"root",0,1,0,0,0,0,""],[2,1798699780236,2,0,3,"root",1,5,0,0,0,15,"it was submitted on hold; start it with \"gangway release\""]]');
CREATE TABLE states (id INTEGER PRIMARY KEY, cluster INTEGER NOT NULL, record TEXT NOT NULL, UNIQUE (cluster, record));
CREATE TABLE charges (position INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE usage (level INTEGER, time INTEGER, payer TEXT, sums TEXT NOT NULL, PRIMARY KEY (level, time, payer)) WITHOUT ROWID;
CREATE TABLE usage_marks (level INTEGER PRIMARY KEY, value INTEGER NOT NULL);
CREATE TABLE usage_shapes (position INTEGER PRIMARY KEY, user TEXT, day INTEGER, cpus INTEGER, memory INTEGER, began INTEGER, attempts INTEGER, idle_cpus INTEGER, idle_memory INTEGER, busy_millicpus INTEGER, peak_memory INTEGER, UNIQUE (user, day, cpus, memory));
CREATE TABLE capacity (time INTEGER PRIMARY KEY, cpus INTEGER NOT NULL, gpus INTEGER NOT NULL);
CREATE INDEX history_by_job ON history (cluster, first, count, outcome);
CREATE INDEX events_by_agent ON events (agent, number);
CREATE INDEX finished_by_time ON finished (time);
COMMIT;
PRAGMA application_id = 1196312407;
PRAGMA user_version = 3;
