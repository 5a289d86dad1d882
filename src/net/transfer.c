#include "transfer.h"

#include "base/mem.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#define HEADER_LIMIT_BYTES (100 << 10)
#define LONGEST_RETRY_AFTER_S 3600
#define HIGHEST_GRPC_STATUS 999
// libcurl 7.88 reads HTTP/2 32 KiB at a time. What does not fit in its buffer can lie unread until the deadline.
#define GRPC_BUFFER_BYTES (64L << 10)
// This is CURLE_TOO_LARGE, which libcurl names from 8.6 on.
#define RESULT_TOO_LARGE 100

static size_t limit_of(const Call *call) {
    return call->request.limit_bytes ? call->request.limit_bytes : HTTP_REPLY_LIMIT_BYTES;
}

// This and on_header end the call by returning 0.
static size_t on_body(const char *bytes, size_t size, size_t count, void *context) {
    Call *call = context;
    size_t length = size * count;
    if (call->request.sink)
        return call->request.sink(call->context, bytes, length) ? length : 0;
    call->reply.too_large = call->reply.body.length + length > limit_of(call);
    if (call->reply.too_large)
        return 0;
    buf_add(&call->reply.body, bytes, length);
    return length;
}

// Returns -1 for what is no status.
static int parse_grpc_status(const char *text) {
    int64_t number;
    if (!text_to_integer(text, &number) || number < 0 || number > HIGHEST_GRPC_STATUS)
        return -1;
    return (int)number;
}

static void take_header(Reply *reply, const char *name, const char *value) {
    if (strcasecmp(name, "grpc-status") == 0) {
        reply->grpc_status = parse_grpc_status(value);
    } else if (strcasecmp(name, "grpc-message") == 0) {
        char *message = curl_easy_unescape(NULL, value, 0, NULL);
        TEXT_SET(reply->error, message);
        curl_free(message);
    } else if (strcasecmp(name, "etag") == 0) {
        TEXT_SET(reply->etag, value);
    } else if (strcasecmp(name, "content-length") == 0 || strcasecmp(name, "transfer-encoding") == 0) {
        reply->sized = true;
    }
}

// libcurl calls it with each line of the headers and of the trailers.
static size_t on_header(const char *bytes, size_t size, size_t count, void *context) {
    Call *call = context;
    size_t length = size * count;
    call->header_bytes += length;
    if (call->header_bytes > HEADER_LIMIT_BYTES)
        return 0;
    char line[512];
    size_t kept = MIN(length, sizeof line - 1);
    memcpy(line, bytes, kept);
    line[kept] = '\0';
    char *colon = strchr(line, ':');
    if (colon) {
        *colon = '\0';
        take_header(&call->reply, line, text_trim(colon + 1));
    }
    return length;
}

static curl_socket_t on_open(void *context, curlsocktype purpose, struct curl_sockaddr *address) {
    Call *call = context;
    (void)purpose;
    // The connection that was to be reused has died. A new one would ask for an upgrade, which gRPC servers do not
    // speak.
    if (call->reusing)
        return CURL_SOCKET_BAD;
    call->reply.new_connection = true;
    call->link->fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    call->socket_errno = call->link->fd < 0 ? errno : 0;
    return call->link->fd;
}

static int on_close(void *context, curl_socket_t fd) {
    Link *link = context;
    if (link->fd == fd)
        link->fd = -1;
    return close(fd);
}

// The file of trusted certificates, or NULL to leave it to libcurl. The portable build's libcurl knows of none.
static const char *find_authorities(void) {
    static const char *const BUNDLES[] = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem"};
    const char *named = text_env("CURL_CA_BUNDLE") ? text_env("CURL_CA_BUNDLE") : text_env("SSL_CERT_FILE");
    if (named || curl_version_info(CURLVERSION_NOW)->cainfo)
        return named;
    for (int i = 0; i < COUNT_OF(BUNDLES); i++)
        if (access(BUNDLES[i], R_OK) == 0)
            return BUNDLES[i];
    return NULL;
}

// Says where to connect, and makes libcurl tell of the socket, so that the link knows whether it has a connection.
static void prepare_connection(Call *call) {
    Link *link = call->link;
    CURL *easy = call->easy;
    if (!link->proxied) {
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
        // libcurl caches even numeric addresses, and walks the whole cache after each call.
        curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    }
    if (link->unix_path)
        curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, link->unix_path);
    if (link->name) {
        const Lookup *found = background_call_result(link->lookup);
        ShortText route = text_short("::%s:", found->addresses[link->failures % found->count].text);
        call->connect_to = curl_slist_append(NULL, route.text);
        curl_easy_setopt(easy, CURLOPT_CONNECT_TO, call->connect_to);
    }
    const char *authorities = link->proxied || text_starts(link->url, "https") ? find_authorities() : NULL;
    if (authorities) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, authorities);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, authorities);
    }
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_open);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, call);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, on_close);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, link);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)call->request.last);
}

static void prepare_grpc(Call *call) {
    CURL *easy = call->easy;
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, GRPC_BUFFER_BYTES);
    // libcurl 7.88 fails every reuse of a connection that is asked for with prior knowledge.
    call->reusing = call->link->fd >= 0;
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
                     (long)(call->reusing ? CURL_HTTP_VERSION_2_0 : CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE));
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)!call->reusing);
}

void transfer_prepare(Call *call) {
    CURL *easy = curl_easy_init();
    call->easy = easy;
    curl_easy_setopt(easy, CURLOPT_URL, call->url.data);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)call->request.deadline_ms);
    curl_easy_setopt(easy, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)limit_of(call));
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "tputop");
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    if (call->request.body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)call->body.length);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, buf_string(&call->body));
    }
    prepare_connection(call);
    if (call->request.grpc)
        prepare_grpc(call);
}

// libcurl itself refuses a single line that is past the limit, and before 8.6 it calls that a lack of memory.
static bool headers_too_large(const Call *call, CURLcode result) {
    return call->header_bytes > HEADER_LIMIT_BYTES || result == RESULT_TOO_LARGE ||
           (call->header_bytes && result == CURLE_OUT_OF_MEMORY);
}

static Health fail_as(Health health, Reply *reply, const char *why) {
    TEXT_SET(reply->error, why);
    return health;
}

// Localhost is tried by IPv6 too, and a machine without that has no route there. The server has then only refused.
static bool has_no_route(const Link *link, long os_errno) {
    return os_errno == EHOSTUNREACH || (os_errno == ENETUNREACH && !strstr(link->url, "//localhost"));
}

// Sets the reply's error, and returns its health. It never uses libcurl's detailed message, since that can quote the
// URL, which may hold a secret.
static Health explain_failure(Call *call, CURLcode result) {
    Reply *reply = &call->reply;
    if (reply->too_large) {
        TEXT_FORMAT(reply->error, "the reply is larger than the limit of %zu MiB", limit_of(call) >> 20);
        return HEALTH_ERROR;
    }
    if (headers_too_large(call, result)) {
        TEXT_FORMAT(reply->error, "the reply's headers are larger than the limit of %d KiB", HEADER_LIMIT_BYTES >> 10);
        return HEALTH_ERROR;
    }
    if (call->socket_errno == EMFILE || call->socket_errno == ENFILE)
        return fail_as(HEALTH_ERROR, reply, "too many open files: raise ulimit -n");
    if (result == CURLE_OPERATION_TIMEDOUT) {
        TEXT_FORMAT(reply->error, "no answer in %d s", call->request.deadline_ms / 1000);
        return HEALTH_TIMEOUT;
    }
    if (result == CURLE_COULDNT_RESOLVE_HOST)
        return fail_as(HEALTH_UNREACHABLE, reply, "no such host");
    long os_errno = 0;
    curl_easy_getinfo(call->easy, CURLINFO_OS_ERRNO, &os_errno);
    if (has_no_route(call->link, os_errno))
        return fail_as(HEALTH_UNREACHABLE, reply, "no route to the host");
    if (result == CURLE_COULDNT_CONNECT && os_errno == EACCES)
        return fail_as(HEALTH_ERROR, reply, "permission denied");
    if (result == CURLE_COULDNT_CONNECT && (call->reusing || os_errno))
        return fail_as(HEALTH_REFUSED, reply, "connection refused");
    if (result == CURLE_PARTIAL_FILE)
        return fail_as(HEALTH_ERROR, reply, "the reply was cut off");
    return fail_as(HEALTH_ERROR, reply, curl_easy_strerror(result));
}

void transfer_conclude(Call *call, CURLcode result) {
    Reply *reply = &call->reply;
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &reply->status);
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(call->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    reply->retry_after_s = (long)CLAMP(retry_after_s, 0, LONGEST_RETRY_AFTER_S);
    if (result == CURLE_FILESIZE_EXCEEDED)
        reply->too_large = true;
    reply->health = result == CURLE_OK ? HEALTH_OK : explain_failure(call, result);
}

void transfer_discard(Call *call) {
    curl_easy_cleanup(call->easy);
    curl_slist_free_all(call->connect_to);
    buf_free(&call->reply.body);
    call->easy = NULL;
    call->connect_to = NULL;
    call->header_bytes = 0;
    call->reply = (Reply){.grpc_status = -1};
}
