#!/bin/sh
# Puts this bundle's firmware into service on the board that runs this, as root.
#
#   sh deploy/install.sh             install it, start it now and at each boot
#   sh deploy/install.sh --remove    stop it, and take it away
#
# With DESTDIR set, it only lays the files out there, for an image that is being built.
set -eu

bundle=$(cd "$(dirname "$0")/.." && pwd -P)
root=${DESTDIR:-}
home=$root/opt/et-cm33
units=$root/etc/systemd/system
firmware=$root/lib/firmware/et-cm33-service.elf

fail() {
  echo "$1" >&2
  exit 2
}

on_board() {
  [ -n "$root" ] || "$@"
}

[ "$bundle" != "$home" ] || [ "${1:-}" = --remove ] || fail "This is the installed copy. Run the one in a bundle."
[ ! -e "$home" ] || [ -f "$home/deploy/service.json" ] || fail "$home holds other files. Move them."

case "${1:-}" in
--remove)
  [ ! -f "$units/et-cm33.service" ] || on_board systemctl stop et-cm33.service
  rm -rf "$home" "$firmware" "$units/et-cm33.service" "$units/multi-user.target.wants/et-cm33.service"
  on_board systemctl daemon-reload
  exit
  ;;
"") ;;
*) fail "Usage: sh install.sh [--remove]" ;;
esac

# Whatever runs now is left alone until the new firmware is known to suit this board.
cd "$bundle"
sha256sum -c SHA256SUMS >/dev/null || fail "The bundle is damaged. Unpack it again."
on_board python3 -B deploy/service.py check
rm -rf "$home.new"
mkdir -p "$home.new" "$units/multi-user.target.wants" "$root/lib/firmware"
cp -R deploy "$home.new"
[ ! -d models ] || cp -R models "$home.new"

[ ! -f "$units/et-cm33.service" ] || on_board systemctl stop et-cm33.service
rm -rf "$home"
mv "$home.new" "$home"
cp @ELF@ "$firmware"
cp deploy/et-cm33.service "$units"
ln -sf ../et-cm33.service "$units/multi-user.target.wants/et-cm33.service"
sync
on_board systemctl daemon-reload
on_board systemctl start et-cm33.service || fail 'It is installed, and did not start. See "journalctl -u et-cm33".'
echo "Installed in $home."
