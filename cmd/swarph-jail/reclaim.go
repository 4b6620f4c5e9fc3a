package main

func reclaimCommand() command { return command{name: "reclaim"} }
