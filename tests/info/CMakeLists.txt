comm_unit_test(info_report report.c ${PROJECT_SOURCE_DIR}/tools/info/check_report.c)
target_include_directories(test_info_report PRIVATE ${PROJECT_SOURCE_DIR}/tools)

comm_script_tests(info check.sh)
