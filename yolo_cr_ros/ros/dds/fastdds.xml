<?xml version="1.0" encoding="UTF-8"?>
<!--
  A camera on Fast DDS's defaults has a shared-memory segment smaller than one 16-bit frame, and
  overwrites each frame before it is read. Announcing only UDP makes it send over loopback
  instead, into a buffer that holds several frames. profile.py fills in the braces.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_frames</transport_id>
      <type>UDPv4</type>
      <sendBufferSize>4194304</sendBufferSize>
      <receiveBufferSize>{receive_buffer}</receiveBufferSize>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      {interfaces}
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="yolo_cr_ros" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator>
          <udpv4/>
        </locator>
        {spare_locators}
      </defaultUnicastLocatorList>
      <!-- A planner that starts after us may not hear of us until the next announcement. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>500000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
      <userTransports>
        <transport_id>large_frames</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
