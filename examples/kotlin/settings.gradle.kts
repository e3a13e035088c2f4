pluginManagement { repositories.mavenCentral() }

rootProject.name = "linnet-example"
