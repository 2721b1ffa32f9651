#include "core/submit/vocabulary.hpp"

#include <map>

#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

using enum Handling;

constexpr Term terms[] = {
    {"executable", text},
    {"arguments args", text},
    {"environment env", text},
    {"initialdir initial_dir iwd job_iwd", text},
    {"remote_initialdir", text},
    {"input stdin", text},
    {"output stdout", text},
    {"error stderr", text},
    {"log userlog", text},
    {"batch_name jobbatchname", text},
    {"description", text},
    {"container_image", text},
    {"docker_image", text},
    {"container_target_dir", text},
    {"transfer_container", setting},
    {"docker_override_entrypoint", setting},
    {"accounting_group", text},
    {"accounting_group_user", text},
    {"batch_queue", text},
    {"transfer_input_files transferinputfiles", text},
    {"transfer_output_files transferoutputfiles", text},
    {"transfer_output_remaps transferoutputremaps", text},
    {"public_input_files", text},
    {"output_directory", text},
    {"output_destination", text},
    {"submit_event_notes", text},
    {"dag_node_name", text},
    {"batch_id", text},
    {"universe", setting},
    {"getenv", setting},
    {"machine_count node_count machinecount nodecount", setting},
    {"slots_per_node", setting},
    {"exclusive", setting},
    {"request_cpus requestcpus", setting},
    {"request_memory requestmemory", setting},
    {"request_disk requestdisk", setting},
    {"request_gpus requestgpus", setting},
    {"require_gpus requiregpus", setting},
    {"gpus_minimum_capability", setting},
    {"gpus_maximum_capability", setting},
    {"gpus_minimum_memory", setting},
    {"gpus_minimum_runtime cuda_version", setting},
    {"requirements", setting},
    {"rank preferences", setting},
    {"priority prio", setting},
    {"nice_user niceuser", setting},
    {"concurrency_limits", setting},
    {"concurrency_limits_expr", setting},
    {"hold", setting},
    {"after", text},
    {"after_any", setting},
    {"after_failure", setting},
    {"after_each", setting},
    {"after_start", setting},
    {"max_retries", setting},
    {"retry_until", setting},
    {"success_exit_code", setting},
    {"retry_request_memory", setting},
    {"retry_request_memory_increase", setting},
    {"retry_request_memory_max", setting},
    {"on_exit_remove onexitremove", setting},
    {"on_exit_hold onexithold", setting},
    {"on_exit_hold_reason", setting},
    {"on_exit_hold_subcode", setting},
    {"leave_in_queue leavejobinqueue", setting},
    {"periodic_hold periodichold", setting},
    {"periodic_hold_reason", setting},
    {"periodic_hold_subcode", setting},
    {"periodic_release periodicrelease", setting},
    {"periodic_remove periodicremove", setting},
    {"periodic_vacate", setting},
    {"periodic_vacate_reason", setting},
    {"notice_after", setting},
    {"stop_hung_after", setting},
    {"kill_sig killsig", setting},
    {"remove_kill_sig", setting},
    {"hold_kill_sig", setting},
    {"job_max_vacate_time", setting},
    {"kill_sig_timeout", setting},
    {"erase_output_and_error_on_restart", setting},
    {"max_idle materialize_max_idle", setting},
    {"max_materialize", setting},
    {"deferral_time", setting},
    {"deferral_window cron_window", setting},
    {"allowed_execute_duration", setting},
    {"allowed_job_duration", setting},
    {"max_runtime", setting},
    {"should_transfer_files shouldtransferfiles", setting},
    {"when_to_transfer_output whentotransferoutput", setting},
    {"transfer_executable transferexecutable", setting},
    {"transfer_input", setting},
    {"transfer_output", setting},
    {"transfer_error", setting},
    {"stream_output", setting},
    {"stream_error", setting},
    {"preserve_relative_paths", setting},
    {"max_transfer_input_mb", setting},
    {"max_transfer_output_mb", setting},
    {"allow_crlf_script", setting},
    {"skip_filechecks", setting},
    {"want_io_proxy", setting},
    {"stack_size stacksize", setting},
    {"coresize core_size", setting},
    {"notification", setting},
    {"mail_events", setting},
    {"notify_user", text},
    {"email_attributes", text},
    {"checkpoint_exit_code", setting},
    {"checkpoint_signal", setting},
    {"checkpoint_interval", setting},
    {"checkpoint_destination", text},
    {"transfer_checkpoint_files", text},
    {"warning_signal", setting},
    {"warning_time", setting},
    {"warn_steps", setting},
    {"on_time_limit", setting},
    {"rerunnable", setting},
    {"deferral_prep_time cron_prep_time", ignored,
     "a deferred job takes its slot only when its time has come"},
    {"use_oauth_services use_scitokens use_scitoken scitokens_file use_x509userproxy x509userproxy "
     "delegate_job_gsi_credentials_lifetime sendcredential aws_* s3_* gs_*",
     ignored, "Gangway handles no credentials; keep them in a file that the job can read"},
    {"transfer_plugins manifest manifest_dir stream_input", ignored,
     "files go only between the submit host and the nodes, whole and as the transfer commands list them"},
    {"encrypt_input_files encrypt_output_files dont_encrypt_input_files dont_encrypt_output_files", ignored,
     "every transfer is encrypted"},
    {"want_graceful_removal max_job_retirement_time periodic_vacate_subcode on_evict_checks", ignored,
     "a job that is stopped always gets its signal first, and then its job_max_vacate_time"},
    {"job_lease_duration keep_claim_idle next_job_start_delay", ignored,
     "leases and starts are set for the whole pool"},
    {"log_xml ulog_execute_attrs job_ad_information_attrs submit_event_user_notes dagman_log "
     "job_machine_attrs job_machine_attrs_history_length match_list_length",
     ignored, "the event log and the job's ad have a fixed form"},
    {"image_size disk_usage", ignored, "state needs with request_memory and request_disk"},
    {"run_as_owner load_profile rendezvousdir mount_under_scratch "
     "want_job_networking starter_debug starter_log jobset",
     ignored, "the job runs as its owner, in the node's own file system and network"},
    {"buffer_files buffer_size buffer_block_size compress_files fetch_files local_files "
     "want_remote_io allow_startup_script allow_arguments_v1 parallel_script_shadow "
     "parallel_script_starter",
     ignored, "it is obsolete; remove it"},
    {"docker_network_type docker_pull_policy docker_send_credentials container_service_names "
     "container_is_common",
     ignored, "a container has its node's network, and each node fetches and caches its image"},
    {"jar_files "
     "java_vm_args java_vm_arguments vm_type vm_memory vm_vcpus vm_disk vm_networking vm_networking_type "
     "vm_checkpoint vm_macaddr vm_no_output_vm xen_* ec2_* gce_* azure_* arc_* batch_project "
     "batch_runtime batch_extra_submit_args grid_resource",
     ignored, "it belongs to a universe that Gangway does not have; remove it"},
    {"noop_job noop_job_exit_code noop_job_exit_signal", refused,
     "Gangway runs every job that is queued; leave the job out with if and endif"},
    {"cron_minute cron_hour cron_day_of_month cron_month cron_day_of_week", refused,
     "the job would start at once; use deferral_time, or submit it from cron"},
    {"skip_if_dataflow", refused,
     "the job would run and replace its outputs; have its script exit when they are up to date"},
    {"copy_to_spool", refused,
     "the executable is read when a job starts; submit a copy of it that you will not change"},
    {"encrypt_execute_directory", refused,
     "the job's scratch directory would not be encrypted; remove the line if the nodes' disks may hold its "
     "data"},
    {"primary_unix_group", refused,
     "the job's files would get your own group; run the program with sg GROUP, or chmod g+s its directory"},
    {"append_files", refused,
     "the files would be replaced; append in the program, or set erase_output_and_error_on_restart = false"},
    {"file_remaps", refused,
     "the job would open the names as they are; use transfer_output_remaps, or links"},
};

const std::map<std::string, const Term*>& termsByName() {
  static const auto index = [] {
    std::map<std::string, const Term*> result;
    for (const Term& term : terms) {
      for (std::string& name : split(term.names, " ")) result.emplace(std::move(name), &term);
    }
    return result;
  }();
  return index;
}

}  // namespace

std::span<const Term> vocabulary() {
  return terms;
}

const Term* findTerm(std::string_view name) {
  const auto& index = termsByName();
  const std::string lower = lowerCase(name);
  auto found = index.find(lower);
  if (found == index.end()) found = index.find(lower.substr(0, lower.find('_') + 1) + "*");
  return found == index.end() ? nullptr : found->second;
}

std::string suggestion(std::string_view name) {
  std::vector<std::string> names;
  for (const auto& [known, term] : termsByName()) {
    if (!known.ends_with('*') && (!term->isHonoured() || known == term->name())) names.push_back(known);
  }
  const std::string lower = lowerCase(name.substr(0, 100));
  auto closest = closestWord(lower, names);
  // Such as "request_mem", and "memory" or "cpus" as other batch systems say.
  for (const std::string_view resource : {"request_cpus", "request_memory", "request_disk", "request_gpus"}) {
    if ((lower.size() > 10 && resource.starts_with(lower)) || resource.substr(8) == lower) closest = resource;
  }
  return closest && *closest != lower ? "; did you mean \"" + *closest + "\"?" : "";
}

}  // namespace gangway::submit
