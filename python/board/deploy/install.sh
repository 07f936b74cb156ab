#!/bin/sh
# Puts this bundle's firmware into service on the board that runs this, as root.
#
#   sh deploy/install.sh             install it, start it now and at each boot
#   sh deploy/install.sh --remove    stop it, and take it away
#
# With DESTDIR set, it only lays the files out there, for an image that is being built.
set -eu
unset CDPATH

fail() {
  printf '%s\n' "$1" >&2
  exit 2
}

on_board() {
  [ -n "${DESTDIR:-}" ] || "$@"
}

# The absolute path with no links in it, of a folder that need not exist yet.
resolve() {
  if [ -d "$1" ]; then (cd -- "$1" && pwd -P); else
    parent=$(resolve "$(dirname -- "$1")")
    printf '%s\n' "${parent%/}/$(basename -- "$1")"
  fi
}

bundle=$(resolve "$(dirname -- "$0")/..")
root=$(resolve "${DESTDIR:-/}")
root=${root%/}
home=$root/opt/et-cm33
units=$root/etc/systemd/system
at_boot=$units/multi-user.target.wants
at_sleep=$units/sleep.target.requires
firmware=$root/lib/firmware/et-cm33-service.elf

list_files() {
  (cd "$1" && find . ! -type d)
}

# An installation with no list is known by its two folders.
strangers() {
  if [ -f "$home/deploy/installed" ]; then
    list_files "$home" | grep -v '^\./deploy/__pycache__/' | grep -vxFf "$home/deploy/installed"
  elif [ -f "$home/deploy/service.json" ]; then
    list_files "$home" | grep -vE '^\./(deploy|models)/'
  else
    list_files "$home"
  fi
}

case "$*" in "" | --remove) ;; *) fail "Usage: sh install.sh [--remove]" ;; esac
case $root/ in "$bundle"/*) fail "DESTDIR is $root, inside the bundle. Name the image's folder." ;; esac
# A link to an absolute path in an image means the board's folder, and here leads to this machine's.
for folder in "$home" "$at_boot" "$at_sleep" "${firmware%/*}"; do
  case $(resolve "$folder") in "$root"/*) ;; *) fail "A link in $folder leads out of DESTDIR. Make it relative." ;; esac
done
if [ -e "$home" ]; then
  [ -d "$home" ] || fail "$home is not a folder. Move it."
  others=$(strangers) || true
  [ -z "$others" ] || fail "$home holds files that this script did not install. Move them:
$others"
fi

if [ "$*" = --remove ]; then
  [ ! -f "$units/et-cm33.service" ] || on_board systemctl stop et-cm33.service
  rm -f "$firmware" "$units/et-cm33.service" "$at_boot/et-cm33.service" \
    "$units/et-cm33-sleep.service" "$at_sleep/et-cm33-sleep.service"
  rm -rf "$home"
  on_board systemctl daemon-reload
  exit
fi

# Whatever runs now is left alone until the new firmware is known to suit this board.
[ "$bundle" != "$(resolve "$home")" ] || fail "This is the installed copy. Run the one in a bundle."
cd "$bundle"
sha256sum -c SHA256SUMS >/dev/null || fail "The bundle is damaged. Unpack it again."
on_board python3 -B deploy/service.py check
mkdir -p "${home%/*}" "$at_boot" "$at_sleep" "${firmware%/*}"
staged=$(mktemp -d "$home.XXXXXX")
trap 'rm -rf "$staged"' EXIT
chmod 755 "$staged"
cp -R deploy "$staged"
[ ! -d models ] || cp -R models "$staged"
: >"$staged/deploy/installed"
list_files "$staged" >"$staged/deploy/installed"

[ ! -f "$units/et-cm33.service" ] || on_board systemctl stop et-cm33.service
rm -rf "$home"
mv "$staged" "$home"
rm -f "$firmware" "$units/et-cm33.service" "$units/et-cm33-sleep.service"
cp @ELF@ "$firmware"
cp deploy/et-cm33.service deploy/et-cm33-sleep.service "$units"
ln -sf ../et-cm33.service "$at_boot/et-cm33.service"
ln -sf ../et-cm33-sleep.service "$at_sleep/et-cm33-sleep.service"
sync
on_board systemctl daemon-reload
on_board systemctl start et-cm33.service || fail 'It is installed, and did not start. See "journalctl -u et-cm33".'
echo "Installed in $home."
