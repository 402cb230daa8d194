# The handler of gated.mjs, as a program for `sortroom work`.

read -r summary
echo "$summary" >>"$FOLDER/started"
[ "$summary" != poison ] || { kill -9 $PPID; exit; }
while sleep 0.1 && [ ! -e "$FOLDER/open" ]; do printf . >>"$FOLDER/beats" || exit; done
echo Done
