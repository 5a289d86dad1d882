# shellcheck shell=sh
# Gets tputop running on a worker. connection.c sends this text to the worker's sh, with one call of `start` after it.
# It speaks in lines that begin with @tputop, and whatever else the login prints is passed over.

say() {
    printf '\n@tputop %s\n' "$*"
}

# Nobody else may have made the folder, since what is in it gets run.
is_private() {
    # shellcheck disable=SC3067 # dash, bash and BusyBox all have -O.
    [ -d "$1" ] && [ ! -L "$1" ] && [ -O "$1" ] && chmod 700 "$1"
}

is_whole() {
    [ -f "$1" ] && [ "$(wc -c <"$1")" -eq "$bytes" ]
}

# The four copies of this program that were used last stay, and so does one that another machine may be sending or
# starting now. Builds of tputop must not push out py-spy, which a running tputop starts anew for each look.
remove_old_copies() {
    # shellcheck disable=SC2012 # This script has made all of the names.
    (cd "$1" && ls -dt "$name"-*) | tail -n +5 | while read -r old; do
        [ -z "$(find "$1/$old" -prune -mmin +10)" ] || rm -rf "${1:?}/$old"
    done
    find "$1" -name 'part.*' -mmin +60 -exec rm -f {} +
}

find_copy_in() {
    file=$1/$name-$key/$name
    is_private "$1" && is_whole "$file" && [ -x "$file" ] && { touch -c "$1/$name-$key" || true; }
}

# Every byte is read even if the disk is full, or the rest would be taken for the next thing that is sent.
receive_into() {
    say send "$name"
    head -c "$bytes" | { cat >"$1" || cat >/dev/null; }
    is_whole "$1"
}

# A link never replaces a file, which another worker with the same home may be running.
receive_copy_in() {
    folder=$1/$name-$key
    file=$folder/$name
    if ! (umask 077 && mkdir -p "$1") || ! is_private "$1" || ! mkdir -p "$folder" ||
        ! part=$(mktemp "$folder/part.XXXXXX"); then
        trouble=${trouble:-unwritable}
        return 1
    fi
    if ! chmod 700 "$part" || [ ! -x "$part" ]; then
        trouble=${trouble:-noexec}
    elif ! receive_into "$part"; then
        trouble=${trouble:-full}
    else
        ln "$part" "$file" || is_whole "$file" || mv -f "$part" "$file"
    fi
    rm -f "$part"
    remove_old_copies "$1"
    is_whole "$file" && [ -x "$file" ]
}

# place NAME KEY BYTES: sets `file` to this worker's copy of a program, or `trouble` to why there can be none.
place() {
    name=$1 key=$2 bytes=$3 trouble=
    for action in find_copy_in receive_copy_in; do
        "$action" "${XDG_CACHE_HOME:-$HOME/.cache}/tputop-remote" && return
        [ -n "$XDG_RUNTIME_DIR" ] && "$action" "$XDG_RUNTIME_DIR/tputop-remote" && return
        "$action" "${TMPDIR:-/tmp}/tputop-remote-$(id -u)" && return
    done
    return 1
} 2>/dev/null

can_run() {
    "$@" --version >/dev/null 2>&1 </dev/null
}

# Sets `program`, and `kind` to sent or own. A release from before the command `worker` is of no use.
choose_program() {
    trouble=architecture
    if [ "$(uname -sm)" = "$system" ] && place tputop "$tputop_key" "$tputop_bytes"; then
        program=$file kind=sent trouble=libraries
        can_run "$program" worker && return
    fi
    for program in "$(command -v tputop)" "$HOME/.local/bin/tputop" /usr/local/bin/tputop; do
        kind=own
        can_run "$program" worker && return
    done
    return 1
}

add_py_spy() {
    PATH=$PATH:$HOME/.local/bin
    if [ -n "$py_spy_key" ] && ! can_run py-spy && [ "$(uname -sm)" = "$system" ] &&
        place py-spy "$py_spy_key" "$py_spy_bytes"; then
        PATH=${file%/*}:$PATH
    fi
}

# This ends a program that does not watch the link itself, once its input has ended or been silent for a minute. It is
# a shell of its own so that it can run under sudo, where the user may not send a signal.
# shellcheck disable=SC2016
guard='exec 3<&0
"$@" </dev/null 3<&- &
program=$!
limit=$(command -v timeout >/dev/null && echo timeout 60)
{ while $limit sh -c "read -r line"; do :; done; kill $program; } <&3 >/dev/null 2>&1 &
watcher=$!
wait $program
status=$?
kill $watcher 2>/dev/null
printf "\n@tputop status %s\n" $status >&2'

# start SYSTEM TPUTOP_KEY TPUTOP_BYTES PY_SPY_KEY PY_SPY_BYTES SUDO ARGUMENT...
start() {
    system=$1 tputop_key=$2 tputop_bytes=$3 py_spy_key=$4 py_spy_bytes=$5 sudo=$6
    shift 6
    say hello
    if ! choose_program; then
        say fault "$trouble" "$(uname -sm)"
        exit 1
    fi
    add_py_spy
    if [ "$1" = worker ]; then
        set -- "$program" "$@"
    else
        set -- sh -c "$guard" tputop "$program" "$@"
    fi
    [ -z "$sudo" ] || set -- sudo -n env "PATH=$PATH" "TPU_WORKER_HOSTNAMES=$TPU_WORKER_HOSTNAMES" "$@"
    say ready >&2
    say ready "$kind"
    exec "$@"
}
