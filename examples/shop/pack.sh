#!/bin/sh
# The step arrives as JSON on standard input. What this prints is the step's output.
set -eu
echo "would pack $(cat)" >&2
echo '{"packed": true}'
