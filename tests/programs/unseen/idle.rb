# Says "ready", and waits until stdin ends.
$stdout.puts 'ready'
$stdout.flush
$stdin.read
