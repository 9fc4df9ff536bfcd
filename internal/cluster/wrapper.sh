# kind calls this in place of the engine. wrapper.go puts the settings above this line.
[ "$1" = run ] || exec "$engine" "$@"
shift
for argument; do
	shift
	[ "$argument" = --detach ] || set -- "$@" "$argument"
done

# A node gets its files before it starts. They are copied, since the engine may not see our folders.
node=$("$engine" create $flags "$@") || exit
"$engine" cp - "$node:/" <"$files" || exit
"$engine" start "$node" || exit

# kind allows a node 30 s to boot, counted from our return, and has no setting for it.
while [ "$waits" -gt 0 ] && ! "$engine" logs "$node" 2>&1 | grep -Eq "$booted"; do
	waits=$((waits - 1))
	sleep 2
done
