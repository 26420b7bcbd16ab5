#!/usr/bin/env bash
# Run in a new network namespace, which is the node's host. A second one is the camera's. They are
# joined to each other and to nothing else. usage: two_hosts.sh PYTHON FOLDER
set -e
python=$1
unset ROS_AUTOMATIC_DISCOVERY_RANGE ROS_LOCALHOST_ONLY ROS_STATIC_PEERS ROS_DISCOVERY_SERVER
unshare --net sleep 300 &
camera_host=$!
trap 'kill $camera_host $node 2>/dev/null || true' EXIT
while [ "$(readlink /proc/$camera_host/ns/net)" = "$(readlink /proc/$$/ns/net)" ]; do sleep 0.01; done
on_camera_host() { nsenter --target $camera_host --net "$@"; }

ip link add cable type veth peer name cable netns $camera_host
ip address add 192.0.2.1/24 dev cable
on_camera_host ip address add 192.0.2.2/24 dev cable
for link in lo cable; do
  ip link set $link up
  on_camera_host ip link set $link up
done
ip route add 224.0.0.0/4 dev cable
on_camera_host ip route add 224.0.0.0/4 dev cable

"$python" -m yolo_cr_ros.ros.main --ros-args -r __ns:=/two_hosts &
node=$!
on_camera_host "$python" "$(dirname "$0")/remote_camera.py" /two_hosts "$2"
kill $node
wait $node
