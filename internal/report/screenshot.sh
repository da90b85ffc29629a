#!/bin/sh
# Renders an HTML report from standard input as a picture, by default the README's.
#
#   nodetrust check PATH... -o html | internal/report/screenshot.sh [FILE.png [HEIGHT]]
set -eu

picture=${1:-$(dirname "$0")/../../docs/report.png}
height=${2:-700}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat >"$work/report.html"
if ! grep -q '<title>nodetrust' "$work/report.html"; then
	echo "screenshot.sh: standard input is no HTML report" >&2
	exit 2
fi

set --
if [ "$(id -u)" = 0 ]; then
	set -- --no-sandbox # Chromium will not start as root otherwise
fi
if ! "${CHROMIUM:-chromium}" "$@" --headless --disable-gpu --disable-quic --no-first-run \
	--disable-background-networking --disable-component-update --disable-sync --no-proxy-server \
	--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$work/profile" \
	--hide-scrollbars --force-device-scale-factor=1.5 --window-size="1120,$height" \
	--screenshot="$work/report.png" "file://$work/report.html" >"$work/log" 2>&1; then
	cat "$work/log" >&2
	exit 1
fi
mv "$work/report.png" "$picture"
