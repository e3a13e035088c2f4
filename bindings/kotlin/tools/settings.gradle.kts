// Fetches one file from Maven Central: gradle -Pcoordinates=GROUP:NAME:VERSION:CLASSIFIER@TYPE -Pinto=FOLDER fetch
rootProject.name = "tools"
