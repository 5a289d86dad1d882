// Takes URLs apart with libcurl. net/http.h declares the functions on URLs that other folders use.
#pragma once

#include <curl/curl.h>

// The URL's host, for curl_free. It is NULL unless the URL is an http or https one with a host.
char *url_host(const char *url);
