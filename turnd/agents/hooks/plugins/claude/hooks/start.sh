# The installed plugin's first hook. turnd writes the script that this and the other hooks then run.
[ "$TURND_HOOKED" = claude ] && exit 0  # `turnd run` has given this run hooks of its own.
if ! command -v turnd >/dev/null; then
    echo '{"systemMessage": "turnd: nothing is being recorded, because the turnd program is not on the PATH."}'
    exit 0
fi
problem=$(turnd plugin "$CLAUDE_PLUGIN_DATA" </dev/null 2>/dev/null)
if [ -n "$problem" ]; then
    printf '%s\n' "$problem"
else
    /bin/sh "$CLAUDE_PLUGIN_DATA/turnd-hook" claude lasting 2>/dev/null
fi
exit 0
