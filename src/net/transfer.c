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
// CURLE_TOO_LARGE, which libcurl names from 8.6 on.
#define RESULT_TOO_LARGE 100

static size_t limit_of(const Call *call) {
    return call->request.limit_bytes ? call->request.limit_bytes : HTTP_REPLY_LIMIT_BYTES;
}

static size_t on_body(const char *bytes, size_t size, size_t count, void *context) {
    Call *call = context;
    if (call->request.sink)
        return call->request.sink(call->context, bytes, size * count) ? size * count : 0;
    call->reply.too_large = call->reply.body.length + size * count > limit_of(call);
    if (call->reply.too_large)
        return 0;
    buf_add(&call->reply.body, bytes, size * count);
    return size * count;
}

// Trailers come this way too.
static size_t on_header(const char *bytes, size_t size, size_t count, void *context) {
    Call *call = context;
    Reply *reply = &call->reply;
    call->header_bytes += size * count;
    if (call->header_bytes > HEADER_LIMIT_BYTES)
        return 0;
    char line[512];
    size_t length = MIN(size * count, sizeof line - 1);
    memcpy(line, bytes, length);
    line[length] = '\0';
    char *colon = strchr(line, ':');
    if (!colon)
        return size * count;
    *colon = '\0';
    const char *value = text_trim(colon + 1);
    int64_t number;
    if (strcasecmp(line, "grpc-status") == 0) {
        reply->grpc_status = text_to_integer(value, &number) && number >= 0 && number < 1000 ? (int)number : -1;
    } else if (strcasecmp(line, "grpc-message") == 0) {
        char *message = curl_easy_unescape(NULL, value, 0, NULL);
        TEXT_SET(reply->error, message);
        curl_free(message);
    } else if (strcasecmp(line, "content-length") == 0 || strcasecmp(line, "transfer-encoding") == 0) {
        reply->sized = true;
    }
    return size * count;
}

static curl_socket_t on_open(void *context, curlsocktype purpose, struct curl_sockaddr *address) {
    Call *call = context;
    (void)purpose;
    // The connection has died. A new one would ask for an upgrade, which gRPC servers do not speak.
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

static void prepare_route(Call *call) {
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
    if (!call->request.grpc)
        return;
    // libcurl 7.88 reads HTTP/2 32 KiB at a time. What does not fit here can lie unread until the deadline.
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 64L << 10);
    // libcurl 7.88 fails every reuse of a connection that is asked for with prior knowledge.
    call->reusing = link->fd >= 0;
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
                     (long)(call->reusing ? CURL_HTTP_VERSION_2_0 : CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE));
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)!call->reusing);
}

void transfer_prepare(Call *call) {
    CURL *easy = call->easy = curl_easy_init();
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
    prepare_route(call);
}

// libcurl refuses one line of that length itself, and before 8.6 calls that a lack of memory.
static bool headers_too_large(const Call *call, CURLcode result) {
    return call->header_bytes > HEADER_LIMIT_BYTES || result == RESULT_TOO_LARGE ||
           (call->header_bytes && result == CURLE_OUT_OF_MEMORY);
}

// libcurl's own messages can quote the URL, which may hold a secret.
void transfer_conclude(Call *call, CURLcode result) {
    Reply *reply = &call->reply;
    long cause = 0;
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &reply->status);
    curl_easy_getinfo(call->easy, CURLINFO_OS_ERRNO, &cause);
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(call->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    reply->retry_after_s = (long)CLAMP(retry_after_s, 0, LONGEST_RETRY_AFTER_S);
    reply->too_large |= result == CURLE_FILESIZE_EXCEEDED;
    reply->health = HEALTH_ERROR;
    if (result == CURLE_OK) {
        reply->health = HEALTH_OK;
    } else if (reply->too_large) {
        TEXT_FORMAT(reply->error, "the reply is larger than the limit of %zu MiB", limit_of(call) >> 20);
    } else if (headers_too_large(call, result)) {
        TEXT_FORMAT(reply->error, "the reply's headers are larger than the limit of %d KiB", HEADER_LIMIT_BYTES >> 10);
    } else if (call->socket_errno == EMFILE || call->socket_errno == ENFILE) {
        TEXT_SET(reply->error, "too many open files: raise ulimit -n");
    } else if (result == CURLE_OPERATION_TIMEDOUT) {
        reply->health = HEALTH_TIMEOUT;
        TEXT_FORMAT(reply->error, "no answer in %d s", call->request.deadline_ms / 1000);
    } else if (result == CURLE_COULDNT_RESOLVE_HOST || cause == EHOSTUNREACH ||
               (cause == ENETUNREACH && !strstr(call->link->url, "//localhost"))) {
        reply->health = HEALTH_UNREACHABLE;
        TEXT_SET(reply->error, result == CURLE_COULDNT_RESOLVE_HOST ? "no such host" : "no route to the host");
    } else if (result == CURLE_COULDNT_CONNECT && (call->reusing || cause)) {
        reply->health = cause == EACCES ? HEALTH_ERROR : HEALTH_REFUSED;
        TEXT_SET(reply->error, cause == EACCES ? "permission denied" : "connection refused");
    } else {
        TEXT_SET(reply->error, result == CURLE_PARTIAL_FILE ? "the reply was cut off" : curl_easy_strerror(result));
    }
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
