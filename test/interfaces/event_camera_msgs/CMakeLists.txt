cmake_minimum_required(VERSION 3.20)
project(event_camera_msgs C CXX)

foreach(package ament_cmake rosidl_default_generators std_msgs)
  find_package(${package} REQUIRED)
endforeach()
file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES std_msgs)
ament_package()
