#!/bin/sh
# Lists what has changed in the public Go API since a commit, and fails if that breaks a program.
set -eu
base=${1:?name the commit to compare with, as in: make apidiff BASE=v0.1.0}
root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/base"
git -C "$root" archive "$base" | tar -x -C "$work/base"
go build -C "$root/internal/tools" -o "$work/apidiff" golang.org/x/exp/cmd/apidiff
module=$(go list -C "$root" -m)
(cd "$work/base" && "$work/apidiff" -m -w "$work/old" "$module")
(cd "$root" && "$work/apidiff" -m -w "$work/new" "$module")

# The examples are not for importing.
"$work/apidiff" -m "$work/old" "$work/new" 2>/dev/null | grep -v '/examples/' || true
! "$work/apidiff" -m -incompatible "$work/old" "$work/new" 2>/dev/null | grep -v '/examples/' | grep -q .
