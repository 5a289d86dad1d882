#include "routes.h"

#include "../shared/route_words.h"
#include "base/clock.h"
#include "base/json.h"
#include "login.h"
#include "resource.h"
#include "search.h"

#include <arpa/inet.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#define BASE64_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/="
// gcloud ends a worker's alias with so many characters of its host key.
#define KEY_SUFFIX_LENGTH 6

typedef struct {
    const RemoteOptions *options;
    CloudApi api;
    FoundTpu tpu;
    Login login;
    // The first reads the project's metadata. For the TPU API, one follows for each node's guest attributes.
    CloudCall *details;
    int detail_count;
} TpuSearch;

// One VM, as its API describes it. A text that is not known is empty.
typedef struct {
    const char *name, *internal_address, *external_address;
    ShortText alias; // under which its host key is kept
} CloudVm;

static const char *const REACH_OPTIONS[] = {
    [REACH_USUAL] = "", [REACH_INTERNAL] = " --internal-ip", [REACH_IAP] = " --tunnel-through-iap"};

// Gives the command that makes a key, puts it in the metadata or the profile, and does nothing else.
static Error first_login(const TpuSearch *search, json_object *resource) {
    Reach reach = search->options->reach;
    const char *command = "compute ssh";
    if (search->tpu.api == API_TPU)
        command = reach == REACH_IAP ? "alpha compute tpus tpu-vm ssh" : "compute tpus tpu-vm ssh";
    Error line;
    error_set(&line, "gcloud %s %s --zone %s --project %s%s --command true", command, resource_name(resource),
              search->tpu.zone.text, search->api.project, REACH_OPTIONS[reach]);
    return line;
}

// As in gcloud, a login goes on without whichever of these cannot be read.
static void read_details(TpuSearch *search) {
    const ResourceList *members = &search->tpu.members;
    RESIZE(search->details, search->detail_count, 1 + (search->tpu.api == API_TPU ? members->count : 0));
    search->details[0].service = SERVICE_COMPUTE;
    TEXT_FORMAT(search->details[0].path, "projects/%s", search->api.project);
    for (int i = 1; i < search->detail_count; i++) {
        CloudCall *call = &search->details[i];
        *call = (CloudCall){.service = SERVICE_TPU, .posts = true};
        TEXT_FORMAT(call->path, "v2/projects/%s/locations/%s/nodes/%s:getGuestAttributes", search->api.project,
                    search->tpu.zone.text, resource_name(members->items[i - 1]));
    }
    cloud_run(&search->api, search->details, search->detail_count);
    search->login.project = json_object_get(search->details[0].answer);
}

static const char *guest_attribute(json_object *answer, int worker, const char *key) {
    json_object *of_worker = json_element(json_member(answer, "guestAttributes"), worker);
    const char *value = resource_item(json_member(json_member(of_worker, "queryValue"), "items"), key);
    return value ? value : "";
}

static CloudVm vm_of_worker(json_object *node, json_object *attributes, int worker) {
    json_object *endpoint = node_endpoint(node, worker);
    CloudVm vm = {.name = guest_attribute(attributes, worker, "hostname"),
                  .internal_address = resource_text(endpoint, "ipAddress"),
                  .external_address = resource_text(endpoint, "accessConfig.externalIp"),
                  .alias = text_short("tpu.%s-%d", resource_text(node, "id"), worker)};
    const char *key = guest_attribute(attributes, worker, "ssh-ed25519");
    if (strlen(key) >= KEY_SUFFIX_LENGTH)
        TEXT_APPEND(vm.alias.text, "-%s", key + strlen(key) - KEY_SUFFIX_LENGTH);
    return vm;
}

static CloudVm vm_of_instance(json_object *instance) {
    json_object *interface = json_element(json_member(instance, "networkInterfaces"), 0);
    return (CloudVm){.name = resource_name(instance),
                     .internal_address = resource_text(interface, "networkIP"),
                     .external_address =
                         resource_text(json_element(json_member(interface, "accessConfigs"), 0), "natIP"),
                     .alias = text_short("compute.%s", resource_text(instance, "id"))};
}

// Without an external address, gcloud takes the internal one for the TPU API, and IAP for Compute Engine.
static Reach choose_reach(const TpuSearch *search, const CloudVm *vm) {
    if (search->options->reach != REACH_USUAL || *vm->external_address)
        return search->options->reach;
    return search->tpu.api == API_TPU ? REACH_INTERNAL : REACH_IAP;
}

static bool is_address(const char *text) {
    struct in6_addr parsed;
    return inet_pton(AF_INET, text, &parsed) == 1 || inet_pton(AF_INET6, text, &parsed) == 1;
}

// ssh splits such a value at its spaces, and expands what follows a percent sign.
static void add_file_setting(WorkerRoute *route, const char *name, const char *path) {
    Buf setting = {0};
    buf_format(&setting, "%s=\"", name);
    for (; *path; path++) {
        if (*path == '"' || *path == '\\')
            buf_char(&setting, '\\');
        if (*path == '%')
            buf_char(&setting, '%');
        buf_char(&setting, *path);
    }
    buf_char(&setting, '"');
    route_add_option(route, "-o", setting.data);
    buf_free(&setting);
}

static void add_key_settings(const Login *login, const CloudVm *vm, WorkerRoute *route) {
    char alias[128];
    TEXT_FORMAT(alias, "HostKeyAlias=%s", vm->alias.text);
    add_file_setting(route, "IdentityFile", login->key_file);
    add_file_setting(route, "UserKnownHostsFile", login->known_hosts_file);
    route_add_option(route, "-o", alias);
    route_add_option(route, "-o", "IdentitiesOnly=yes");
    route_add_option(route, "-o", "CheckHostIP=no");
    route_add_option(route, "-o", "HashKnownHosts=no");
    // gcloud's "no" would connect even after the key has changed.
    route_add_option(route, "-o", "StrictHostKeyChecking=accept-new");
}

static bool add_tunnel(const TpuSearch *search, const CloudVm *vm, WorkerRoute *route, Error *error) {
    // A shell runs this command, and the zone and the project have been checked in the same way.
    if (!inventory_is_plain_name(vm->name))
        return FAIL(error,
                    "IAP needs the name of the VM of %s, and its guest attributes do not give one: try --internal-ip",
                    route->name);
    Error command;
    error_set(&command,
              "ProxyCommand=gcloud compute start-iap-tunnel %s %%p --listen-on-stdin --project=%s --zone=%s "
              "--verbosity=warning",
              vm->name, search->api.project, search->tpu.zone.text);
    route_add_option(route, "-o", command.text);
    route_add_option(route, "-o", "ProxyUseFdpass=no");
    return true;
}

static bool fill_route(const TpuSearch *search, const CloudVm *vm, const LoginUser *user, WorkerRoute *route,
                       Error *error) {
    Reach reach = choose_reach(search, vm);
    const char *address = reach == REACH_USUAL ? vm->external_address : vm->internal_address;
    if (!is_address(address))
        return FAIL(error, "%s has no address yet: try again when it is ready", route->name);
    if (strspn(vm->alias.text, BASE64_CHARACTERS ".-") != strlen(vm->alias.text))
        return FAIL(error, "the id or the host key of %s has characters that tputop passes to no command", route->name);
    route->transport = TRANSPORT_SSH;
    add_key_settings(&search->login, vm, route);
    if (reach == REACH_IAP && !add_tunnel(search, vm, route, error))
        return false;
    if (reach == REACH_INTERNAL)
        route->timeout_cure = "its internal address answers only inside its network; try --tunnel-through-iap";
    else if (reach == REACH_USUAL)
        route->timeout_cure = "if a firewall is in the way, try --tunnel-through-iap or --internal-ip";
    route_add_option(route, "-l", user->name);
    route_add_option(route, "--", address);
    return true;
}

static bool find_user(TpuSearch *search, json_object *resource, LoginUser *user, Error *error) {
    if (!login_user(&search->login, &search->api, resource, user, error))
        return false;
    if (!*user->name)
        return FAIL(error, "this account has no user on the TPU yet, and tputop makes none. Log in once: %s",
                    first_login(search, resource).text);
    // ssh may put the user into the shell text of a ProxyCommand in its config.
    if (*user->name == '-' || strpbrk(user->name, "'\"`$;&|<>(){}\\*? "))
        return FAIL(error, "the user \"%.80s\" has characters that tputop passes to no command", user->name);
    return true;
}

// Adds the workers of a node, or the one that an instance is.
static bool add_member(TpuSearch *search, int member, WorkerRoutes *routes, Error *error) {
    json_object *resource = search->tpu.members.items[member];
    bool is_node = search->tpu.api == API_TPU;
    int count = is_node ? node_worker_count(resource) : 1;
    if (routes->count + count > HOST_LIMIT)
        return FAIL(error, "more than the limit of %d workers: name one slice with --tpu", HOST_LIMIT);
    LoginUser user;
    if (!find_user(search, resource, &user, error))
        return false;
    for (int worker = 0; worker < count; worker++) {
        WorkerRoute *route = APPEND(routes->items, routes->count);
        CloudVm vm;
        if (is_node) {
            vm = vm_of_worker(resource, search->details[1 + member].answer, worker);
            *route = (WorkerRoute){.worker = worker, .slice = member};
            TEXT_FORMAT(route->name, "%s-w%d", resource_name(resource), worker);
        } else {
            vm = vm_of_instance(resource);
            *route = (WorkerRoute){.worker = member, .is_unnumbered = true};
            TEXT_SET(route->name, vm.name);
        }
        if (user.key_is_missing)
            TEXT_SET(route->first_login, first_login(search, resource).text);
        if (!fill_route(search, &vm, &user, route, error))
            return false;
    }
    return true;
}

// Compute Engine has one word for a VM that was stopped and one that was preempted, so only a node can say the second.
static VmNotices notices_of(const FoundTpu *found) {
    VmNotices notices = {0};
    for (int i = 0; i < search_slice_count(found); i++) {
        ListedTpu tpu = search_describe_slice(found, i);
        notices.spot |= tpu.tier == TIER_SPOT;
        notices.preempted |= text_equal(tpu.state, "PREEMPTED");
        notices.maintenance_due |= text_equal(tpu.maintenance.status, "ONGOING");
        notices.maintenance_announced |= maintenance_is_announced(&tpu.maintenance);
        if (tpu.maintenance.start_ms)
            notices.window_wall_s =
                value_of(fmin(value_or_nan(notices.window_wall_s), (double)tpu.maintenance.start_ms / SECOND_MS));
    }
    return notices;
}

static bool find_routes(TpuSearch *search, WorkerRoutes *routes, Error *error) {
    const RemoteOptions *options = search->options;
    const ResourceList *members = &search->tpu.members;
    if (!cloud_open(&search->api, options->project, error) ||
        !search_tpu(&search->api, options->tpu, options->zone, &search->tpu, error))
        return false;
    if (!login_find_key(&search->login))
        return FAIL(error, "gcloud has no ssh key here yet, and tputop makes none. Log in once: %s",
                    first_login(search, members->items[0]).text);
    read_details(search);
    for (int i = 0; i < members->count; i++)
        if (!add_member(search, i, routes, error))
            return false;
    routes->generation = search_describe_slice(&search->tpu, 0).generation;
    if (routes->count > 1)
        routes->platform = PLATFORM_SLICE;
    else if (search->tpu.api == API_TPU)
        routes->platform = PLATFORM_TPU_API;
    return true;
}

bool cloud_find_routes(const RemoteOptions *options, WorkerRoutes *routes, Error *error) {
    TpuSearch search = {.options = options};
    bool found = find_routes(&search, routes, error);
    routes->notices = notices_of(&search.tpu);
    for (int i = 0; i < search.detail_count; i++)
        json_object_put(search.details[i].answer);
    free(search.details);
    login_free(&search.login);
    resource_list_free(&search.tpu.members);
    cloud_close(&search.api);
    return found;
}
